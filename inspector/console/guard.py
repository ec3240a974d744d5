"""Who may use the console: this computer, or whoever has the token, and never another site's page."""

import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from inspector.addresses import is_loopback

PAGES = jinja2.Environment(loader=jinja2.PackageLoader("inspector.console", "page"), autoescape=True)
OPEN_PATHS = ("/css/base.css", "/icon.svg")  # what the page that asks for the token needs
MOST_BODY_BYTES = 16_384
COOKIE_SECONDS = 400 * 86_400  # the longest that browsers allow: a line's screen is never attended to

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, text: str) -> Response:
    return JSONResponse({"error": text}, status)


class Guard:
    """Middleware. With no token, only requests addressed to this computer by a loopback name pass."""

    def __init__(self, token: str | None, port: int) -> None:
        self._token = token
        self._cookie = f"inspector-token-{port}"  # cookies do not tell ports apart

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _foreign(request) or self._stranger(request) or _malformed(request) or await proceed(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _stranger(self, request: Request) -> Response | None:
        if self._token is None:
            # Another site can point its own name at 127.0.0.1, and would then count as the same origin.
            local = is_loopback(_host_name(request.headers.get("host", "")))
            return None if local else refusal(403, "Open the console as localhost, or start it with --token.")
        path, query = request.scope["path"], request.query_params
        offered = (request.cookies.get(self._cookie), request.headers.get("authorization", "").removeprefix("Bearer "))
        admitted = any(map(self._is_token, offered))
        if path == "/" and "token" in query:  # right or wrong, a redirect takes it out of the address bar
            if not self._is_token(query["token"].strip()):
                return RedirectResponse("./" if admitted else "./?wrong-token", 303)
            response, secure = RedirectResponse("./", 303), request.url.scheme == "https"
            response.set_cookie(self._cookie, self._token, COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
            return response
        if admitted or path in OPEN_PATHS:
            return None
        if path == "/":
            return HTMLResponse(PAGES.get_template("token.html").render(wrong="wrong-token" in query), 401)
        return refusal(401, "The token is needed.")

    def _is_token(self, offered: str | None) -> bool:
        return bool(offered and self._token and secrets.compare_digest(offered.encode(), self._token.encode()))


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _foreign(request: Request) -> Response | None:
    """Another site may link to the page, and do nothing else."""
    headers = request.headers
    other_origin = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    link = request.method == "GET" and request.scope["path"] == "/"
    return (
        refusal(403, "Another site's page may not use the console.")
        if other_origin or (other_site and not link)
        else None
    )


def _malformed(request: Request) -> Response | None:
    if request.method != "POST":
        return None
    # A browser sends JSON to another origin only with that origin's consent, which is never given.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return refusal(415, "A command must be application/json.")
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        return refusal(413, f"A command needs a Content-Length of {MOST_BODY_BYTES} bytes at most.")
    return None
