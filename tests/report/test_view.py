"""What the text, Markdown and HTML reports have in common."""

from helpers.reports import finding, html_report, long_recording, saved_summary


def test_a_figure_is_rounded_alike_in_every_format(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder, seconds=20))
    summary["run"]["world_size"] = 2
    summary["job"]["mean_cores"] = 0.1234
    summary["load_balance"]["ranks"] = 0.5
    summary["load_balance"]["gpus"] = 0.6789
    summary["findings"] = [finding(evidence={"balance": 0.6789, "mean_cores": 0.1234})]
    summary["quality"] = {}
    path = saved_summary(jobmeter, summary)
    text, markdown = (jobmeter("report", "--format", name, path).stdout for name in ("text", "markdown"))
    page = html_report(jobmeter, path).text

    for report in text, markdown:
        assert "0.12 of 32 cores" in report and "0.50 across ranks, 0.68 across GPUs" in report
    assert "Evidence: Balance 0.68; Mean cores 0.12\n" in markdown
    assert "Balance across ranks 0.50 Balance across GPUs 0.68 " in page
    assert "Balance 0.68 Mean cores 0.12 " in page and page.count("Mean cores 0.12 ") == 2
