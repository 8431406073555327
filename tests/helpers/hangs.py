"""Describes jobs that stand still, and reads what a summary says of a hang."""

from helpers.synthetic import Profile

HAS_ALTERNATIVE, CALLED_AGAIN = 64, 128


def steady_profile(waking, asleep, since=10, seconds=100):
    """From `since` on, each of the `waking` threads keeps running in its activity, or in those of its
    {activity: share}. None of those that are `asleep` in theirs runs again."""
    profile = Profile()
    shares = {thread: doing if isinstance(doing, dict) else {doing: 1} for thread, doing in waking.items()}
    idle = {thread: (activity, since) for thread, activity in asleep.items()}
    for start in range(since, seconds):
        profile.add_slice(start, start + 1, shares, idle=idle)
    return profile


def hang_in(summary):
    """The finding, which must be the first, or None."""
    ids = [finding["id"] for finding in summary["findings"]]
    assert "hang" not in ids[1:]
    return summary["findings"][0] if "hang" in ids else None
