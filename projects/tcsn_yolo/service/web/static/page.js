const REFRESH_MS = 10_000, FRAME_MS = 350, LAST_FRAME_MS = 1200;

// Alarms are never swapped in: a tap meant for one must not land on another.
async function refresh(newest) {
  try {
    const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(REFRESH_MS) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const hasNews = fresh.querySelector("#header").dataset.newest !== newest;
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      if (next && !next.isEqualNode(part)) part.replaceWith(next);
    }
    if (hasNews) {
      document.querySelector("#news").hidden = false;
      document.title = "New alarm · Smoke watch";
    }
    document.querySelector("#lost").hidden = true;
  } catch {
    document.querySelector("#lost").hidden = false;
  }
}

function play(loop) {
  const frames = [...loop.querySelectorAll("img")];
  const [slider, button, caption] = ["input", "button", "output"].map((tag) => loop.querySelector(tag));
  let timer;
  const show = (number) => {
    frames.forEach((frame, own) => (frame.hidden = own !== number));
    slider.value = number;
    caption.value = frames[number].alt;
  };
  const run = (number) => {
    show(number);
    button.textContent = "Pause";
    timer = setTimeout(run, number + 1 < frames.length ? FRAME_MS : LAST_FRAME_MS, (number + 1) % frames.length);
  };
  const pause = () => {
    timer = clearTimeout(timer);
    button.textContent = "Play";
    show(slider.valueAsNumber);
  };
  slider.oninput = pause;
  button.onclick = () => (timer ? pause() : run(slider.valueAsNumber));
  run(0);
}

function drawMasks(form) {
  const [picture, draft, toggle] = ["svg", ".new", "[aria-pressed]"].map((part) => form.querySelector(part));
  const { width, height } = picture.viewBox.baseVal;
  const within = (value, limit) => Math.round(Math.min(Math.max(value, 0), limit));
  const place = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    return [within(x, width), within(y, height)];
  };
  const preview = () => {
    const [x, y, right, bottom] = form.box.value.split(",").map(Number);
    const sides = right > x && bottom > y ? { x, y, width: right - x, height: bottom - y } : { width: 0 };
    for (const [name, value] of Object.entries(sides)) draft.setAttribute(name, value);
  };
  let start;
  form.box.oninput = preview;
  toggle.onclick = () => toggle.setAttribute("aria-pressed", form.classList.toggle("drawing"));
  picture.onpointerdown = (event) => {
    if (!form.classList.contains("drawing")) return;
    start = place(event);
    picture.setPointerCapture(event.pointerId);
  };
  picture.onpointermove = (event) => {
    if (!picture.hasPointerCapture(event.pointerId) || !start) return;
    const end = place(event);
    form.box.value = [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(start[axis], end[axis])));
    preview();
  };
  picture.onlostpointercapture = () => (start = undefined);
}

const { newest } = document.querySelector("#header").dataset;
if (newest !== undefined) setInterval(refresh, REFRESH_MS, newest);
document.querySelectorAll(".loop").forEach(play);
document.querySelectorAll(".view").forEach(drawMasks);
