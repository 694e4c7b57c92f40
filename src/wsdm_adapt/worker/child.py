"""The process that does a worker's heavy work, so that requests keep the interpreter."""

import os
import sys
import tempfile
from pathlib import Path

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.native import unpatched
from wsdm_adapt.worker import heavy

# Before its slow imports, it gives way to requests and lets go of what it inherited: the server's
# listening socket would block a restart.
_PROGRAM = f"""
import os
os.nice(10)
os.closerange(3, os.sysconf("SC_OPEN_MAX"))
from {heavy.__name__} import do_job
do_job()
"""


class Child:
    """One job. It outlives a recycled worker, or a long job would never end."""

    def __init__(self, job: bytes) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as job_file:
            job_file.write(job)
            job_file.seek(0)
            # gevent's Popen works only on the main thread, and it disables the standard one.
            self._pid = unpatched("os", "posix_spawn")(
                _python(),
                [_python(), "-P", "-c", _PROGRAM],
                os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, job_file.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                    (os.POSIX_SPAWN_DUP2, self._errors.fileno(), 2),
                ],
            )

    def has_ended(self) -> bool:
        """Raises AdaptError if it failed."""
        try:
            ended, status = unpatched("os", "waitpid")(self._pid, os.WNOHANG)
        except ChildProcessError:
            # An event loop that collects every child has taken the status.
            ended, status = True, None
        if not ended:
            return False
        with self._errors as errors:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()
        if status:
            raise AdaptError(cause or f"it ended with status {os.waitstatus_to_exitcode(status)}")
        if status is None and cause:
            raise AdaptError(cause)
        return True


def _python() -> str:
    # Under uWSGI and mod_wsgi, `sys.executable` is the server.
    if Path(sys.executable).name.lower().startswith("python"):
        return sys.executable
    return str(Path(sys.exec_prefix, "bin", "python3"))
