
// The graph. Only what is in view is drawn, so its size hardly matters.
function graphView(canvas) {
  const WIDTH = 150, HEIGHT = 32, PITCH_X = 166, PITCH_Y = 48;
  const HEAT = [1e-3, 0.01, 0.1, 1].map((error) => [String(error), errorColour(error)]);
  const colourings = {
    ...(measured && {
      "the error that a node adds": { colour: (n) => errorColour(n.own_error), key: HEAT },
      "the error so far": { colour: (n) => errorColour(n.error), key: HEAT },
    }),
    "device and host": { colour: (n) => PLACES[n.place] ?? UNMEASURED, key: Object.entries(PLACES) },
  };
  const view = { x: 0, y: 0, scale: 1 }; // the point in the middle
  const xOf = (n) => n.column * PITCH_X, yOf = (n) => n.row * PITCH_Y;
  const bottom = nodes.reduce((most, n) => Math.max(most, yOf(n)), 0);
  const side = nodes.reduce((most, n) => Math.max(most, xOf(n)), 0);

  // An edge that skips rows bows out, past the nodes in between.
  function edge(context, from, to) {
    const x0 = xOf(from), y0 = yOf(from), x1 = xOf(to), y1 = yOf(to), rows = to.row - from.row;
    if (rows === 1) {
      context.moveTo(x0, y0 + HEIGHT / 2);
      context.lineTo(x1, y1 - HEIGHT / 2);
      return;
    }
    const out = x0 + x1 < 0 ? -1 : 1, bow = out * (WIDTH / 2 + 24 * Math.log2(2 + Math.abs(rows)));
    context.moveTo(x0 + out * WIDTH / 2, y0);
    context.bezierCurveTo(x0 + bow, y0, x1 + bow, y1, x1 + out * WIDTH / 2, y1);
  }

  function box(context, n, colour, isChosen) {
    context.beginPath();
    context.roundRect(xOf(n) - WIDTH / 2, yOf(n) - HEIGHT / 2, WIDTH, HEIGHT, n.place ? 4 : HEIGHT / 2);
    context.fillStyle = colour;
    context.fill();
    context.lineWidth = isChosen ? 3 : 1;
    context.strokeStyle = isChosen ? BLUE : n.lost ? RED : "#9aa5b1";
    context.stroke();
    if (view.scale < 0.45) return;
    context.fillStyle = INK;
    context.font = "600 12px system-ui, sans-serif";
    context.fillText(n.type, xOf(n), yOf(n) - 6, WIDTH - 8);
    context.font = "10px system-ui, sans-serif";
    context.fillText(tail(n.name, 26), xOf(n), yOf(n) + 8, WIDTH - 8);
  }

  function draw() {
    const { context, width, height } = begin(canvas), { colour, key } = colourings[$("colouring").value];
    view.x = Math.min(Math.max(view.x, -side), side);
    const margin = Math.min(height / 2 / view.scale - HEIGHT, bottom / 2);
    view.y = Math.min(Math.max(view.y, margin), bottom - margin);
    context.translate(width / 2, height / 2);
    context.scale(view.scale, view.scale);
    context.translate(-view.x, -view.y);
    context.textAlign = "center";
    const reachX = width / 2 / view.scale + WIDTH, reachY = height / 2 / view.scale + HEIGHT;
    const inView = (n) => Math.abs(yOf(n) - view.y) < reachY && Math.abs(xOf(n) - view.x) < reachX;
    context.beginPath();
    for (const n of nodes) {
      for (const from of n.inputs) if (inView(n) || inView(nodes[from])) edge(context, nodes[from], n);
    }
    context.strokeStyle = "#9aa5b1";
    context.stroke();
    nodes.forEach((n, at) => inView(n) && box(context, n, colour(n), at === chosen));
    $("graph-legend").replaceChildren(...legend(key));
  }

  function nodeAt(event) {
    const x = view.x + (event.offsetX - canvas.clientWidth / 2) / view.scale;
    const y = view.y + (event.offsetY - canvas.clientHeight / 2) / view.scale;
    return nodes.findIndex((n) => Math.abs(xOf(n) - x) <= WIDTH / 2 && Math.abs(yOf(n) - y) <= HEIGHT / 2);
  }

  function zoom(factor) {
    view.scale = Math.min(Math.max(view.scale * factor, 0.03), 2);
    draw();
  }

  function move(dx, dy) {
    view.x += dx / view.scale;
    view.y += dy / view.scale;
    draw();
  }

  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (event.buttons) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      move(-event.movementX, -event.movementY);
    } else {
      canvas.title = nodes[nodeAt(event)]?.name ?? "";
    }
  };
  canvas.onclick = (event) => {
    if (dragged < 4 && nodeAt(event) >= 0) choose(nodeAt(event), canvas);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (event.ctrlKey) zoom(Math.exp(-event.deltaY / 300));
    else move(event.deltaX, event.deltaY);
  };
  $("zoom-in").onclick = () => zoom(1.5);
  $("zoom-out").onclick = () => zoom(1 / 1.5);
  $("colouring").append(...Object.keys(colourings).map((name) => element("option", {}, name)));
  $("colouring").onchange = draw;
  onChoice.push((from) => {
    if (from !== canvas && chosen >= 0) Object.assign(view, { x: xOf(nodes[chosen]), y: yOf(nodes[chosen]) });
    draw();
  });
}
