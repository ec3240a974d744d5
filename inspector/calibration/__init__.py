"""From pictures of a printed target to millimetres on the material, with the lens and the camera's tilt corrected."""
