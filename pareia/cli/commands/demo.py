"""`pareia demo`."""

import os
from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free port")


def run(arguments: Namespace) -> None:
    from pareia.server import home, launcher

    os.environ["PAREIA_HOME"] = os.environ.get("PAREIA_HOME") or f"{home.default_home()}-demo"
    launcher.set_up()
    from linkage.jobs import queues
    from pareia import demo
    from pareia.server import workers

    with launcher.serving("127.0.0.1", arguments.port) as (children, url):
        logins = demo.make_accounts()
        workers.start(children, [queues.SHORT, queues.SHORT, queues.LONG])
        project = demo.make_project()
        print(f"\nThe sample files, and the truth about them, are in {demo.folder()}\n")
        for name, password in logins.items():
            print(f"    {name:<10}  {password}")
        print(f"\nPareia is at {url} (Ctrl+C stops it)", flush=True)
        workers.watch(children, demo.announcer(project))
