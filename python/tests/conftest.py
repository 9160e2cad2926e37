import os
import subprocess

import pytest


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return request.param


@pytest.fixture
def command(tmp_path):
    """Runs `taskfront` in the test's folder, and returns what it has written to standard error."""

    def run(*arguments, code=0):
        program = [os.environ["TASKFRONT_COMMAND"], *arguments]
        ran = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == code, ran.stderr
        return ran.stderr

    return run
