"""The About and Quick guide dialogs."""

from PySide6.QtWidgets import QMessageBox, QWidget

from trackfit_gui.version import __version__

QUICK_GUIDE_HTML = """
<h3>From logs to a map</h3>
<ol>
<li>Drop the <b>logs</b>, or their directory, on the window.</li>
<li>Add any <b>pins</b>: surveyed control points on the track.</li>
<li>Press <b>Fit</b> (F5), and review the <b>Quality issues</b>.</li>
<li><b>Export</b> the map, and write the <b>Report</b>.</li>
</ol>
<h3>On the map</h3>
<p>Drag to pan, and scroll to zoom. H pans, P adds pins, L selects fixes with the lasso, V edits vertices and M
measures. Hover over a fix to see its pass and, if it is unused, the reason.</p>
<h3>In a plot</h3>
<p>Scroll to zoom the chainage axis, and Ctrl+scroll to zoom the vertical axis. Shift+drag selects a chainage range.
A double click shows that position on the map. The context menu saves a plot or copies a table.</p>
"""


def show_about_dialog(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About TrackFit",
        f"<h3>TrackFit {__version__}</h3><p>Railway centre lines from GPS runs and a few surveyed points.</p>"
        "<p>Coastlines from Natural Earth. Built on Qt.</p>",
    )


def show_quick_guide(parent: QWidget) -> None:
    QMessageBox.about(parent, "Quick guide", QUICK_GUIDE_HTML)
