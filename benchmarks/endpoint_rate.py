"""How close `dualvis.run` comes to the ideal rate, with 200 ms replies and 32 requests at a time, on loopback."""

import os
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from fastslow import dualvis

DELAY, CONCURRENCY = 0.2, 32


def serve(addresses):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from faulty_server import FaultyServer, completion

    server = FaultyServer()
    server.respond = lambda body: server.requests.clear() or time.sleep(DELAY) or completion()
    addresses.put(server.url)
    server.serve_forever()


if __name__ == "__main__":
    context = get_context("spawn")
    addresses = context.Queue()
    context.Process(target=serve, args=(addresses,), daemon=True).start()
    url = addresses.get()
    for n in (96, 960):
        with tempfile.TemporaryDirectory() as os.environ["FASTSLOW_RESULTS"]:
            start = time.perf_counter()
            records = dualvis.run("any", "generated", n, url, concurrency=CONCURRENCY, progress=False)
            rate = (records["status"] == "ok").sum() / (time.perf_counter() - start)
        print(f"{n:4} picture questions: {rate:.0f} replies a second, {rate * DELAY / CONCURRENCY:.0%} of the ideal")
