"""The stylesheets of the HTML page and of the figures. Colour is never the only indicator."""

PAGE_STYLESHEET = """
:root{--text:#1c2530;--muted:#5b6775;--border:#d9dee4;--blue:#1d5fa8;--red:#b3261e;--green:#1b6e3c}
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{font:14px/1.45 system-ui,"Segoe UI",Roboto,Helvetica,Arial,sans-serif;color:var(--text);background:#fff;
max-width:900px;margin:0 auto;padding:32px 24px;overflow-wrap:break-word}
h1{font-size:28px;line-height:1.2;margin:0}
h2{font-size:18px;margin:30px 0 8px;padding-bottom:4px;border-bottom:2px solid var(--text)}
h3{font-size:14px;margin:18px 0 4px}
h2,h3{break-after:avoid}
p,ul{margin:6px 0}
a{color:var(--blue);text-decoration:none}
.caption,small,dt{color:var(--muted)}table+.caption{font-size:12px}
.verdict{display:flex;gap:20px;align-items:baseline;margin:18px 0;padding:12px 18px;border:2px solid;border-radius:6px}
.verdict>b{font-size:26px;text-transform:uppercase;white-space:nowrap}
.verdict p,.verdict ul{color:var(--text);margin:2px 0}
.PASS{color:var(--green)}.FAIL{color:var(--red)}.NONE{color:var(--muted)}
.verdict.PASS{background:#eff8f2}.verdict.FAIL{background:#fdf1f0}.verdict.NONE{background:#f5f6f8}
.metrics{display:flex;flex-wrap:wrap;gap:8px 24px;justify-content:space-between;margin:14px 0}
.metrics dt{font-size:12px}.metrics dd{margin:0;font-size:19px;font-weight:600}
section .metrics dd{font-size:15px}
.properties{margin:8px 0}.properties div{display:grid;grid-template-columns:11em minmax(0,1fr);gap:12px;margin:3px 0}
.properties dd{margin:0;white-space:pre-line}
table{border-collapse:collapse;width:100%;font-size:12.5px;font-variant-numeric:tabular-nums;margin:6px 0}
th,td{padding:3px 6px;text-align:right;border-bottom:1px solid var(--border);vertical-align:top}
th{color:var(--muted);font-weight:600;vertical-align:bottom;border-color:var(--muted)}
tr>:first-child,.text-columns-2 tr>:nth-child(2),.text-columns-3 tr>:nth-child(-n+3){text-align:left}
td:first-child{overflow-wrap:anywhere;min-width:6em}
tr,svg,.sign-off,.verdict{break-inside:avoid}
td b,dd b,p b{text-transform:uppercase;white-space:nowrap}
.signatures{display:grid;grid-template-columns:1fr 2fr 2fr 1fr;gap:0 18px;align-items:end}
.signatures>*{margin-top:38px}
.signatures span{display:block;border-top:1px solid var(--text);font-size:11px;color:var(--muted)}
section{content-visibility:auto;contain-intrinsic-size:auto 1200px}
svg{display:block;width:100%}
@page{margin:14mm;@bottom-right{content:"Page " counter(page) " of " counter(pages);font:8pt sans-serif}}
@media print{body{max-width:none;padding:0 3px;zoom:.8}section{content-visibility:visible;break-before:page}}
"""

# The SVG renderer of Typst supports no CSS variables.
SVG_STYLESHEET = """
svg{font-size:11px;fill:#5b6775}
path{fill:none;stroke-linejoin:round;stroke-linecap:round}
.title{font-weight:600;fill:#1c2530}.anchor-end{text-anchor:end}.anchor-middle{text-anchor:middle}
.grid{stroke:#d9dee4}.frame{fill:none;stroke:#aab3bd}.gap{fill:#e9ebee}.freeform{fill:#fdf0d9}
.line{stroke:#1d5fa8;stroke-width:1.6}.used{stroke:#1d5fa8;stroke-width:2.2;stroke-opacity:.6}
.excluded{stroke:#b86e00;stroke-width:2.2}.limit{stroke:#b3261e;stroke-width:1.3;stroke-dasharray:6 4}
.track{stroke:#1d5fa8;stroke-width:2}.failing{stroke:#f0a39d;stroke-width:8}
.track-gap{stroke:#fff;stroke-width:2.4;stroke-dasharray:3 4;stroke-linecap:butt}
.unsurveyed{stroke:#7d8894;stroke-width:1.2;stroke-dasharray:8 3;stroke-linecap:butt}
.decoration{stroke:#1c2530;stroke-width:1.2}.tangent-point{stroke:#1b6e3c;stroke-width:1.2}
.node{fill:#fff;stroke:#1c2530;stroke-width:1.2}.pin{fill:#1c2530}.ambiguity{stroke:#b86e00;stroke-width:2}
.sheet-outline{fill:none;stroke:#1c2530}.scale-bar{fill:#1c2530;stroke:#1c2530}
.label{text-anchor:middle}.pin-label{fill:#1c2530;font-size:12px}
.section-label{fill:#1d5fa8;font-size:12px;font-weight:600}.radius-label{fill:#1b6e3c}.note-label{font-size:10px}
"""
