"""One module for each command: `arm_smoke.py` holds `evh arm-smoke` as `command`."""
