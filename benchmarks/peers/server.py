"""Answers the driver's requests: a line of JSON in, a line of JSON out."""

import json
import os
import sys
import traceback

from . import find_function


def main() -> None:
    # Peers print what they like, so the replies keep the pipe and everything else goes to the log.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for request in sys.stdin:
        function, arguments = json.loads(request)
        try:
            reply = {"result": find_function(function)(**arguments)}
        except Exception as error:  # Each peer has exceptions of its own.
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
