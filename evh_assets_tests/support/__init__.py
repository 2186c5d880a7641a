import signal

# A shell's background job ignores Ctrl-C, and would pass that on to all that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
