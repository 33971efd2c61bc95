"""How long `hint` and `manual` take in a large Brain.

uv run python -m benchmarks.history HOME --entries 1000000 --commands
uv run python -m benchmarks.hints HOME [--keep FOLDER]

Times are of whole calls over loopback. `--keep` leaves the server's data in a folder, and uses it again next time.
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from benchmarks.history import REPOSITORIES, error, load_topics, prose
from tests.support.laptops import Laptop
from tests.support.model import distilled_model
from tests.support.servers import ServerProcess

CALLS = 200
WARM_UP = 10


def report(name, caller, tool, make_arguments):
    taken = []
    spoken = 0
    for number in range(CALLS):
        project = f"github.com/acme/{REPOSITORIES[number % len(REPOSITORIES)]}"
        arguments = make_arguments()
        start = time.perf_counter()
        reply = caller.call(tool, project=project, **arguments)
        taken.append(1000 * (time.perf_counter() - start))
        spoken += "no_record" not in reply["signals"]
    p95 = quantiles(taken[WARM_UP:], n=20)[18]
    # `manual` keeps its counts until a repository's sessions change.
    first = median(taken[: len(REPOSITORIES)])
    print(
        f"{name:<22} median {median(taken):6.1f} ms, p95 {p95:6.1f} ms, first {first:6.1f} ms; spoke {spoken}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    rng = random.Random(2)
    topics = load_topics()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = distilled_model(Path(__file__).parents[1] / ".cache" / "models")
        server = ServerProcess(folder, allowed_repositories="github.com/acme/*", embedding_model=model)
        stack.enter_context(server)
        Laptop(options.home.resolve(), "ana").publish(server, "--repository", "github.com/acme/*")
        ben = server.caller("ben")
        print(f"{ben.call('stats')['entries']:,} entries")

        def prompt(sentences):
            return {"prompt": prose(rng, rng.sample(topics, 2), sentences)}

        report("hint, failed command", ben, "hint", lambda: {"output": error(rng), "command": "make check"})
        report("hint, prompt", ben, "hint", lambda: prompt(rng.randint(1, 3)))
        report("hint, pasted plan", ben, "hint", lambda: prompt(30))
        report("hint, file", ben, "hint", lambda: {"file": rng.choice(topics).name})
        report("manual", ben, "manual", dict)


if __name__ == "__main__":
    main()
