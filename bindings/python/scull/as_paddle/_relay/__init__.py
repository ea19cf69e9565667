"""A folder for `sys.path`, which is all that multiprocessing hands to the interpreters that it starts."""
