// A small map of the whole drawing, for when only a part is in view. A press on it goes there.

const SIDE = Math.min(170, innerWidth / 4);

export function overview(canvas, graph, camera) {
  const [width, height] = camera.size;
  const ratio = SIDE / Math.max(width, height);
  const room = [width, height].map((side) => Math.max(side * ratio, 24));
  [canvas.width, canvas.height] = room.map((side) => side * devicePixelRatio);
  canvas.style.width = `${room[0]}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio * devicePixelRatio, ratio * devicePixelRatio);

  function draw() {
    canvas.hidden = camera.fittingScale > 0.8 * camera.scale || camera.fittingScale > 0.8;
    if (canvas.hidden) return;
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    pen.clearRect(0, 0, room[0] / ratio, room[1] / ratio);
    pen.fillStyle = `${colour("faint")}90`;
    for (const node of graph.nodes) pen.fillRect(...node.box);
    for (const [kind, name] of [
      ["observed", "seen"],
      ["target", "target"],
      ["conflict", "wrong"],
    ]) {
      pen.fillStyle = colour(`${name}-line`);
      for (const marked of graph.svg.querySelectorAll(`.node.${kind}`)) {
        const [x, y, across, down] = graph.at(marked).node.box;
        pen.fillRect(x - 1 / ratio, y - 1 / ratio, across + 2 / ratio, down + 2 / ratio);
      }
    }
    Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.5 / ratio });
    pen.strokeRect(...camera.view);
  }

  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (event.buttons) camera.centre([event.offsetX / ratio, event.offsetY / ratio, 0, 0]);
  };
  camera.addEventListener("move", draw);
  return draw;
}
