
function summaryView(summary) {
  const MOST = 50;
  for (const { title, lines, alarm } of page.sections) {
    const entries = (lines ?? []).slice(0, MOST).map(({ node, lead, text }) => {
      const words = [element("b", { title: lead }, tail(lead, 36)), text];
      if (node === null) return element("li", {}, ...words);
      return element("li", {}, element("button", { onclick: () => choose(node) }, ...words));
    });
    if (!lines) entries.push(element("li", { className: "faint" }, "None."));
    if (lines?.length > MOST) entries.push(element("li", { className: "faint" }, `and ${lines.length - MOST} more`));
    const card = element("section", { className: alarm ? "alarm" : "" }, element("h2", {}, title));
    card.append(element("ul", {}, ...entries));
    summary.append(card);
  }
}

function detailsView(details) {
  const MOST = 16; // results of one node
  const facts = (pairs) => element("dl", {}, ...pairs.filter(([, text]) => text)
    .flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));

  function showTensor(t) {
    details.append(facts([
      ["tensor", t.name], ["on the chip", `${t.dtype}[${t.shape}]`],
      ["error", figure(t.error) + (t.own_error === undefined ? "" :
        `; the node adds ${figure(t.own_error)}, and its operands have ${figure(t.inherited_error)}`)],
      ["cosine", t.cosine.toFixed(6)],
      ["largest error", `${figure(t.max_abs_error)} absolute, ${figure(t.max_rel_error)} relative`],
      ["range", range(t.range)], ["in float32", range(t.reference_range)],
      ["lost", t.remarks.length ? `${t.remarks.join(", ")}, of ${t.elements}` : ""],
      ["unpaired", t.unpaired ? `${t.unpaired} times, one side lacked it or had another shape` : ""],
    ]));
    if (!t.histograms[0]) return;
    const canvas = element("canvas", { role: "img", ariaLabel: "Histogram of magnitudes" });
    const key = element("span", { className: "legend" }, ...legend([["float32", BLUE], ["chip", ORANGE]]));
    details.append(element("div", { className: "bar" }, "Magnitudes, counted on a log scale", key), canvas);
    drawHistogram(canvas, t.histograms);
  }

  onChoice.push(() => {
    const n = nodes[chosen];
    if (!n) return;
    details.replaceChildren(element("h2", {}, `${n.name} (${n.type})`), facts([
      ["runs on", measured && n.place === "device" ? "" : n.place], ["GE operators", n.operators],
      ["reason", n.reason], ["try", n.advice],
    ]));
    n.tensors?.slice(0, MOST).forEach(showTensor);
  });
}

summaryView($("summary"));
plotView($("plot"));
graphView($("graph"));
detailsView($("details"));
tableView($("scroller"));
addEventListener("resize", () => choose(chosen, $("scroller")));
choose(page.sections.flatMap((section) => section.lines ?? []).find((line) => line.node !== null)?.node ??
  Math.min(0, nodes.length - 1));
