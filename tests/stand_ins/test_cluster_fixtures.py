"""The test cluster is what the other tests take it for."""

import time

import pytest

from helpers.cluster import MPIS, mpi_job

pytestmark = pytest.mark.plain_only


@pytest.mark.parametrize("mpi", MPIS)
def test_hosts_have_their_own_names_disks_and_clocks(cluster, mpi):
    script = f"mkdir {cluster.unshared} && date +%s > {cluster.unshared}/$(uname -n) && exec $0 balanced 0"
    launcher = [*cluster.mpirun(mpi, n1=1, n2=1, n3=1), *cluster.wrong_clocks(n2=-86400)]
    assert cluster.run(*launcher, "sh", "-c", script, *mpi_job(mpi)).stdout == "started 3\nsum 6\n"
    for host, days_behind in ("n1", 0), ("n2", 1), ("n3", 0):
        (file,) = cluster.seen_from_outside(host).iterdir()
        assert (file.name, round((time.time() - int(file.read_text())) / 86400)) == (host, days_behind)
