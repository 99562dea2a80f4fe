// The PDF layout of the blocks in document.py, which arrive as JSON.

#let report = json(bytes(sys.inputs.report))
#let (ink, muted, border) = (rgb("#1c2530"), rgb("#5b6775"), rgb("#d9dee4"))
#let side-margin = 16mm
#let outcome-colours = ("pass": rgb("#1b6e3c"), "fail": rgb("#b3261e"), "no verdict": muted)

#set document(date: none) // the same map gives the same file
#set text(font: report.fonts, size: 9pt, fill: ink, lang: "en", ligatures: false)
#set par(spacing: 7pt, leading: 0.55em)
#show heading.where(level: 1): set text(size: 19pt)
#show heading.where(level: 2): it => block(
  width: 100%, above: 17pt, below: 8pt, inset: (bottom: 4pt), stroke: (bottom: 1pt + ink), sticky: true,
  text(size: 12pt, it.body),
)
#show heading.where(level: 3): set text(size: 9pt)

// A file name can be wider than its column. An empty box allows a line break, and adds no character.
#let allow-breaks(value) = if value.len() <= 20 { value } else {
  show regex("[!-~]{21,}"): it => it.text.matches(regex("[^_/]{1,16}[_/]?|[_/]")).map(m => m.text).join(box())
  value
}

#let get-text(cell) = if type(cell) == str { cell } else if cell.type == "Link" { cell.text } else { cell.outcome }

#let render-badge(outcome) = text(fill: outcome-colours.at(outcome), weight: "bold", upper(outcome))

#let render-cell(cell) = if type(cell) != str and cell.type == "Badge" { render-badge(cell.outcome) } else {
  allow-breaks(get-text(cell))
}

#let render-caption(value) = text(size: 7.5pt, fill: muted, allow-breaks(value))

// A short list stays on one page.
#let render-properties(node) = block(
  breakable: node.values.values().sum(default: "").len() > 800 or node.values.values().any(value => "\n" in value),
  grid(
    columns: (33mm, 1fr),
    align: top,
    row-gutter: 5pt,
    ..node.values.pairs().map(((label, value)) => (text(fill: muted, label), allow-breaks(value))).flatten(),
  ),
)

// The width of a column follows its longest cell or header word, and the font shrinks if all do not fit.
#let render-table(node) = {
  let character-counts = node.header.enumerate().map(((column, title)) => {
    let cell-count = calc.max(..node.rows.map(row => get-text(row.at(column)).clusters().len()))
    calc.max(calc.min(cell-count, 28), ..title.split(" ").map(word => word.len())) + 2
  })
  set text(size: calc.min(8pt, 8pt * 118 / character-counts.sum()))
  table(
    columns: character-counts.map(count => count * 1fr),
    align: (column, row) => (
      (if column < node.text_column_count { left } else { right }) + (if row == 0 { bottom } else { top })
    ),
    inset: (x: 2.5pt, y: 3.2pt),
    stroke: (_, row) => (bottom: 0.5pt + if row == 0 { muted } else { border }),
    table.header(..node.header.map(title => text(fill: muted, weight: "bold", title))),
    ..node.rows.flatten().map(render-cell),
  )
}

#let render-verdict(node) = {
  let colour = outcome-colours.at(node.outcome)
  block(
    width: 100%, above: 12pt, inset: 10pt, radius: 4pt, stroke: 1.3pt + colour, fill: colour.lighten(94%),
    grid(
      columns: (auto, 1fr),
      column-gutter: 12pt,
      text(size: 16pt, render-badge(node.outcome)),
      {
        par(allow-breaks(node.findings))
        block(list(..node.reasons.map(allow-breaks)))
        text(size: 7.5pt, par(render-caption(node.definition)))
      },
    ),
  )
}

#let render-sign-off(node) = block(breakable: false, above: 17pt, {
  heading(level: 2, node.heading)
  par[#render-badge(node.outcome) #h(4pt) #allow-breaks(node.statement)]
  let render-field(label, value) = {
    v(26pt)
    block(width: 100%, below: 3pt, inset: (bottom: 3pt), stroke: (bottom: 0.6pt + ink), allow-breaks(value))
    render-caption(label)
  }
  let render-row((role, name)) = (
    pad(bottom: 11pt, strong(role)),
    ..node.field_labels.enumerate().map(((index, label)) => render-field(label, if index == 0 { name } else { "" })),
  )
  let cells = node.names_by_role.pairs().map(render-row).flatten()
  grid(columns: (24mm, 2.4fr, 2fr, 1fr), column-gutter: 12pt, align: bottom, ..cells)
})

// Each label is centred on its x, with its baseline at its y, and has the style that the figure's stylesheet gives it.
#let render-figure(node, width) = block(width: width, breakable: false, {
  let unit = width / node.svg.width
  image(bytes(node.svg.source), format: "svg", width: width)
  for label in node.svg.labels {
    let style = if label.is_section { (fill: rgb("#1d5fa8"), weight: "bold") } else { (:) }
    let body = text(size: 12 * unit, top-edge: "baseline", ..style, label.text)
    place(top + center, dx: label.x * unit - width / 2, dy: label.y * unit, body)
  }
})

#let renderers = (
  Heading: node => heading(level: node.level, allow-breaks(node.text)),
  Paragraph: node => par(allow-breaks(node.text)),
  Caption: node => block(text(size: 7.5pt, par(render-caption(node.text)))),
  BulletList: node => list(..node.items.map(allow-breaks)),
  Metrics: node => block(above: 12pt, below: 10pt, breakable: false, grid(
    columns: (auto,) * node.values.len(),
    column-gutter: 1fr,
    row-gutter: 4pt,
    inset: (right: 5pt),
    ..node.values.keys().map(render-caption),
    ..node.values.values().map(value => text(size: 10.5pt, weight: "bold", render-cell(value))),
  )),
  Properties: render-properties,
  Table: render-table,
  Figure: node => render-figure(node, 210mm - 2 * side-margin),
  VerdictBanner: render-verdict,
  SignOff: render-sign-off,
)

#let render-part(part) = page(
  paper: "a4",
  margin: (x: side-margin, top: 15mm, bottom: 20mm),
  footer: context render-caption(report.footer) + h(1fr) + text(size: 7.5pt, fill: muted)[
    #part.label, page #counter(page).display()#if report.show_page_count [ of #counter(page).final().first()]
  ],
  {
    counter(page).update(1)
    for node in part.blocks { renderers.at(node.type)(node) }
  },
)

#let render-sheet(sheet) = page(paper: "a3", flipped: true, margin: 10mm, {
  let (width, height) = sheet.size_mm.map(length => length * 1mm)
  place(hide(heading(level: 2, sheet.label))) // for the outline
  place(render-figure(sheet.figure, width))
  let block-height = 277mm - height - 1mm
  let render-column(node) = block(
    height: block-height, width: 100%, inset: 7pt, clip: true, align(top, text(size: 8pt, render-properties(node))),
  )
  place(bottom, pad(x: 5mm, grid(
    columns: (1fr,) * sheet.title_block.len(),
    stroke: 0.7pt + ink,
    ..sheet.title_block.map(render-column),
  )))
})

#for part in report.parts { if part.type == "Part" { render-part(part) } else { render-sheet(part) } }
