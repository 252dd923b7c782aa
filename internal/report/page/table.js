
// The table of tensors, or of nodes. Only the rows in view exist.
function tableView(scroller) {
  const ROW = 24, SPARE = 10;
  const text = (title, width, value) => ({ title, width, value, show: value });
  const name = (...column) => ({ ...text(...column), style: "name" });
  const number = (title, value, show = (t) => figure(value(t))) => ({ title, width: 8, value, show, numeric: true });
  const columns = measured ? [
    name("tensor", 20, (t) => t.name), name("node", 18, (t) => t.node), text("operator", 9, (t) => t.type),
    text("type", 7, (t) => t.dtype + (t.host ? ", host" : "")),
    number("adds", (t) => t.own_error), number("inherits", (t) => t.inherited_error), number("error", (t) => t.error),
    number("cosine", (t) => t.cosine, (t) => t.cosine.toFixed(6)),
    number("absolute", (t) => t.max_abs_error), number("relative", (t) => t.max_rel_error),
    { ...number("range", (t) => Math.max(-t.range[0], t.range[1]), (t) => range(t.range)), width: 13 },
    { ...number("lost", (t) => t.overflowed + t.saturated + t.nan + t.flushed, (t) => t.remarks.join(", ")),
      width: 11 },
  ] : [
    name("node", 25, (n) => n.name), text("operator", 12, (n) => n.type), text("place", 8, (n) => n.place),
    text("GE operators", 20, (n) => n.operators ?? ""), text("reason", 35, (n) => n.reason ?? ""),
  ];
  const items = (measured ? tensors : nodes.map((n, at) => ({ ...n, at })).filter((n) => n.place)).map((item) => {
    const cells = columns.map((column) => column.show(item));
    return { item, cells, words: cells.join("\n").toLowerCase() };
  });
  const collator = new Intl.Collator("en", { numeric: true });
  let shown = items, order = null;

  function draw() {
    const first = Math.max(Math.floor(scroller.scrollTop / ROW) - SPARE, 0);
    const rows = shown.slice(first, first + Math.ceil(scroller.clientHeight / ROW) + 2 * SPARE).map(({ item, cells }) =>
      element("tr", { className: item.at === chosen ? "item chosen" : "item",
        onclick: () => choose(item.at, scroller) },
        ...cells.map((cell, i) =>
          element("td", { title: cell, className: columns[i].style ?? "" }, element("bdi", {}, cell)))));
    const gap = (count) => {
      const row = element("tr");
      row.style.height = `${count * ROW}px`;
      return row;
    };
    $("rows").replaceChildren(gap(first), ...rows, gap(Math.max(shown.length - first - rows.length, 0)));
  }

  function refill() {
    const wanted = $("search").value.toLowerCase().split(/\s+/);
    shown = items.filter(({ words }) => wanted.every((word) => words.includes(word)));
    if (order) {
      const { column: { numeric, value }, sign } = order;
      const compare = numeric ? (a = -1, b = -1) => (a > b) - (a < b) : collator.compare;
      shown.sort((a, b) => sign * compare(value(a.item), value(b.item)));
    }
    $("count").textContent = `${shown.length} of ${items.length}`;
    scroller.scrollTop = 0;
    draw();
  }

  // Figures are sorted from the largest, and a third click restores the order of the network.
  function sortBy(column, head) {
    const first = column.numeric ? -1 : 1;
    order = order?.column !== column ? { column, sign: first } : order.sign === first ? { column, sign: -first } : null;
    for (const other of $("heads").children) other.removeAttribute("aria-sort");
    if (order) head.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    refill();
  }

  const total = columns.reduce((sum, column) => sum + column.width, 0);
  for (const column of columns) {
    const head = element("th", {}, element("button", { onclick: () => sortBy(column, head) }, column.title));
    head.style.width = `${(100 * column.width) / total}%`;
    $("heads").append(head);
  }
  $("table-title").textContent = measured ? "Tensors" : "Nodes";
  $("search").oninput = refill;
  scroller.onscroll = draw;
  refill();
  onChoice.push((from) => {
    const at = shown.findIndex(({ item }) => item.at === chosen);
    if (from !== scroller && at >= 0) scroller.scrollTop = (at - 3) * ROW;
    draw();
  });
}
