// The text box that lies over a measurement's field while a number is typed.

/** Calls `done` with the text, unless it is unchanged or the typing was given up. */
export function typeNumber(input, camera, field, label, value, done) {
  function cover() {
    const { left, top, width, height } = field.getBoundingClientRect();
    const stage = input.parentElement.getBoundingClientRect();
    const tall = Math.max(height, 24);
    Object.assign(input.style, {
      left: `${left - stage.left}px`,
      top: `${top - stage.top - (tall - height) / 2}px`,
      width: `${width}px`,
      height: `${tall}px`,
    });
  }

  Object.assign(input, { value, ariaLabel: label, hidden: false });
  cover();
  camera.addEventListener("move", cover);
  input.focus({ preventScroll: true });
  input.select();

  function finish(text) {
    camera.removeEventListener("move", cover);
    input.onblur = null;
    input.hidden = true;
    if (text !== null && text !== value) done(text);
  }

  const typed = () => input.value.normalize("NFKC").replace("−", "-").trim();
  input.onblur = () => finish(typed());
  input.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    finish(event.key === "Enter" ? typed() : null);
    field.focus({ preventScroll: true });
  };
}
