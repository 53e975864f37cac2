"""`pareia restore FILE`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file written by `pareia backup`")


def run(arguments: Namespace) -> None:
    from pareia.server import launcher

    launcher.set_up()
    from django.conf import settings

    from linkage.jobs.heartbeat import abandon
    from linkage.models import Job
    from linkage.services import import_folder
    from pareia.backups.restore import restore

    with launcher.sole_server():
        manifest = restore(arguments.file)
        launcher.migrate()
        abandon(Job.objects.all())
    print(f"Restored the backup of {manifest.made} to {settings.HOME}. Start it with `pareia serve`.")
    for path in manifest.damaged:
        print(f"Already damaged or missing when the backup was made: {path}")
    for path in manifest.outside:
        if not import_folder.stamp(Path(path)):
            print(f"Not in the import folder, and needed for new runs and exports: {path}")
