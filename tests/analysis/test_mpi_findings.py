"""The findings about ranks, on a real MPI program over three hosts. Its ranks spin while they wait."""

import pytest

from helpers.cluster import mpi_job

pytestmark = pytest.mark.plain_only


@pytest.mark.parametrize(
    ("mpi", "work", "busiest"), [("openmpi", ("imbalanced", 5.2, 1), 1), ("mpich", ("balanced", 5.2), None)]
)
@pytest.mark.costly
def test_only_uneven_work_is_found(jobmeter, cluster, mpi, work, busiest):
    jobmeter("run", "--", *mpi_job(mpi, "--regions", "--wall", *work), prefix=cluster.mpirun(mpi, n1=1, n2=1, n3=1))
    summary = jobmeter.report()
    found = {finding["id"]: finding for finding in summary["findings"]}
    assert "node_unused" not in found and summary["load_balance"]["rank_basis"] == "regions"
    compute = [next(r["seconds"] for r in rank["regions"] if r["name"] == "compute") for rank in summary["ranks"]]
    balance = sum(compute) / len(compute) / max(compute)
    assert summary["load_balance"]["ranks"] == pytest.approx(balance, abs=0.07)
    # Three ranks on fewer cores can really be slowed unevenly, and then a finding is no false alarm.
    blamed = [found[id]["hosts"] for id in ("rank_imbalance", "straggler_node") if id in found]
    if busiest is not None:
        assert [f"n{busiest + 1}"] in blamed
    elif balance > 0.95:
        assert blamed == []
    else:
        assert "rank_imbalance" not in found or balance < 0.87
