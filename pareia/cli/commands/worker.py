"""`pareia worker`."""

from argparse import ArgumentParser, Namespace

from linkage.pipeline.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--queue",
        action="append",
        choices=["short", "long", "gpu"],
        help="start a worker for this queue; may be repeated (default: one short and one long)",
    )


def run(arguments: Namespace) -> None:
    from pareia.server import launcher

    launcher.set_up()
    from pareia.server import supervisor, workers

    if launcher.unapplied_migrations():
        raise InputError("The database is not ready. Run `pareia serve` on it first.")
    launcher.wait_for_redis()
    with supervisor.Supervisor() as children:
        workers.start(children, arguments.queue or ["short", "long"])
        print("Waiting for jobs (Ctrl+C stops)", flush=True)
        workers.watch(children)
