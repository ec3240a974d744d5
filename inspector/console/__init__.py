"""The operator's page: a web server that is a client of the feed and of the request socket."""
