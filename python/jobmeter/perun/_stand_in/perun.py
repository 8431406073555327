"""`jobmeter perun monitor` has Python run this file, and puts its folder on PYTHONPATH for `import perun`."""

import os
import sys

HERE = os.path.dirname(os.path.realpath(__file__))


def _is_working_folder(path: str) -> bool:
    try:
        return os.path.samefile(path or ".", ".")
    except OSError:
        return False


def _import_the_package_beside_this_file() -> None:
    """Its parent may be site-packages of another Python, so it does not stay on the path.

    An empty entry in PYTHONPATH, or `python -c`, puts the working folder on the path. Nothing of ours comes from there.
    """
    parent, before = os.path.dirname(os.path.dirname(os.path.dirname(HERE))), list(sys.path)
    sys.path[:] = [parent, *(path for path in before if not _is_working_folder(path))]
    try:
        __import__("jobmeter.perun._script")
    finally:
        sys.path[:] = before


def _answer_for_perun() -> None:
    import types

    from jobmeter import perun
    from jobmeter.perun import _data

    inner = {"api.decorator": perun, "version": perun, "processing": _data, "monitoring.monitor": _data}
    inner.update({f"data_model.{name}": _data for name in ("data", "measurement_type", "sensor")})
    sys.modules["perun"] = perun
    for path, module in inner.items():
        parent = perun
        for name in path.split(".")[:-1]:
            parent = sys.modules.setdefault(f"perun.{name}", types.ModuleType(f"perun.{name}"))
            setattr(perun, name, parent)
        setattr(parent, path.rpartition(".")[2], module)
        sys.modules[f"perun.{path}"] = module


if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(f"jobmeter: a script needs Python 3.9, and {sys.executable} is older; name another with --python")
_import_the_package_beside_this_file()
_answer_for_perun()
if __name__ == "__main__":
    sys.modules["jobmeter.perun._script"].main()
