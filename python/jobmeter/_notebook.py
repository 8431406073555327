"""The HTML report inside a notebook."""

import html


def isolate(page: str) -> str:
    """Return a frame whose styles and script cannot reach the notebook."""
    # Without a base of its own, a link within the page would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        '<iframe title="jobmeter report" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
