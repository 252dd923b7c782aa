
// Error along the network; or, where none was measured, the place of each node.
function plotView(canvas) {
  const LEFT = measured ? 38 : 0, LEAST = -5, MOST = 1; // powers of ten
  const pitch = () => (canvas.clientWidth - LEFT) / nodes.length;
  const xOf = (at) => LEFT + (at + 0.5) * pitch();
  const weight = (n) => (measured ? n.own_error ?? -1 : Object.keys(PLACES).indexOf(n.place));

  function drawErrors(context, width, height) {
    const yOf = (error) => {
      const power = Math.min(Math.max(Math.log10(error), LEAST), MOST);
      return height - 8 - ((power - LEAST) / (MOST - LEAST)) * (height - 22);
    };
    context.textAlign = "right";
    for (let power = LEAST; power <= MOST; power++) {
      context.fillStyle = RULE;
      context.fillRect(LEFT, yOf(10 ** power), width, 0.5);
      context.fillStyle = FAINT;
      context.fillText(power < 0 ? `1e${power}` : 10 ** power, LEFT - 6, yOf(10 ** power));
    }
    const thickness = Math.min(Math.max(pitch() * 0.6, 1), 12);
    context.beginPath();
    nodes.forEach((n, at) => {
      const left = xOf(at) - thickness / 2;
      context.fillStyle = ORANGE;
      if (n.own_error) context.fillRect(left, yOf(n.own_error), thickness, yOf(0) - yOf(n.own_error));
      context.fillStyle = RED;
      if (n.lost) context.fillRect(left - 1, 2, thickness + 2, 6);
      if (n.error) context.lineTo(xOf(at), yOf(n.error));
    });
    context.strokeStyle = BLUE;
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    context.stroke();
  }

  // The rarer places are drawn last, so that one node in thousands still shows.
  function drawPlaces(context, height) {
    for (const [place, colour] of Object.entries(PLACES)) {
      context.fillStyle = colour;
      nodes.forEach((n, at) => n.place === place && context.fillRect(at * pitch(), 4, pitch() + 1, height - 8));
    }
  }

  // Where many nodes share a pixel, the pointer means the worst of them.
  function nodeAt(event) {
    const middle = Math.floor((event.offsetX - LEFT) / pitch()), reach = Math.floor(3 / pitch());
    let best = Math.min(Math.max(middle, 0), nodes.length - 1);
    for (let at = Math.max(middle - reach, 0); at <= Math.min(middle + reach, nodes.length - 1); at++) {
      if (weight(nodes[at]) > weight(nodes[best])) best = at;
    }
    return best;
  }

  $("plot-title").textContent = measured ? "Error along the network" : "Places along the network";
  canvas.classList.toggle("strip", !measured);
  const key = [["so far", BLUE], ["added by the node", ORANGE], ["overflow or NaN", RED]];
  $("plot-legend").append(...legend(measured ? key : Object.entries(PLACES)));
  canvas.onclick = (event) => choose(nodeAt(event));
  canvas.onpointermove = (event) => (canvas.title = nodes[nodeAt(event)]?.name ?? "");
  onChoice.push(() => {
    const { context, width, height } = begin(canvas);
    if (measured) drawErrors(context, width, height);
    else drawPlaces(context, height);
    context.fillStyle = INK;
    if (chosen >= 0) context.fillRect(xOf(chosen) - 0.5, 0, 1, height);
  });
}

// The magnitudes of a tensor on the chip and in the reference, over the range of float16.
function drawHistogram(canvas, [chip, reference]) {
  const { context, width, height } = begin(canvas), floor = height - 16, pitch = width / (chip.length + 1);
  const left = (bin) => (bin === 0 ? 0 : bin + 1) * pitch; // zeros stand apart
  const edge = (exponent) => left(exponent - page.least_exponent + 1);
  const zones = [
    [left(1), edge(-25), "#fdeaea", "lost"], [edge(-25), edge(-14), "#fdf6e3", "subnormal"],
    [edge(-14), edge(16), "#f3f5f7", "normal in float16"], [edge(16), width, "#fdeaea", "overflows"],
  ];
  context.textAlign = "center";
  for (const [from, to, colour, text] of zones) {
    context.fillStyle = colour;
    context.fillRect(from, 0, to - from, floor);
    context.fillStyle = FAINT;
    context.fillText(text, (from + to) / 2, 9, to - from);
  }
  context.fillText("0", pitch / 2, height - 7);
  for (const [exponent, text] of [[-25, "3e-8"], [-14, "6e-5"], [0, "1"], [16, "65504"]]) {
    context.fillText(text, edge(exponent), height - 7);
  }
  const tallest = Math.log1p(Math.max(...chip, ...reference));
  [[reference, BLUE], [chip, ORANGE]].forEach(([counts, colour], place) => {
    context.fillStyle = colour;
    counts.forEach((count, bin) => {
      const tall = (Math.log1p(count) / tallest) * (floor - 20);
      context.fillRect(left(bin) + place * pitch * 0.45, floor - tall, pitch * 0.45, tall);
    });
  });
}
