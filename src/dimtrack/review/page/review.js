// Users' text reaches the page only through textContent.

const $ = (id) => document.getElementById(id);
const fixed = (digits) => (value) => value?.toFixed(digits) ?? "";
const rounded = (value) => (value == null ? "" : String(Number(value.toPrecision(3))));
const plain = (value) => value ?? "";
const COLUMNS = [
  ["verdict", "Verdict", plain],
  ["file", "File", plain],
  ["track", "Track", plain],
  ["probability", "Probability", fixed(3)],
  ["score", "Score", fixed(1)],
  ["first_frame", "Frame", plain],
  ["speed", "Speed", rounded],
  ["flux", "Flux", rounded],
];

let tracks = [], shown = [], chosen = null, token = "";
let order = { column: "probability", sign: -1 };
let saving = Promise.resolve(); // verdicts go out one at a time, in the order given
const history = [];

function element(name, text = "", attributes = {}) {
  const node = ["td", "th", "tr", "dt", "dd"].includes(name)
    ? document.createElement(name)
    : document.createElementNS("http://www.w3.org/2000/svg", name);
  node.textContent = text;
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function fail(message) {
  $("fault").textContent = message;
  $("fault").hidden = !message;
}

// The list

function list() {
  const filter = Object.fromEntries(new FormData($("filters")));
  const text = filter.text.toLowerCase();
  const fastest = filter.fastest === "" ? Infinity : Number(filter.fastest);
  shown = tracks.filter((t) =>
    (!filter.verdict || (t.verdict ?? "open") === filter.verdict) &&
    (t.probability ?? 1) >= Number(filter.probability) &&
    (t.speed ?? Infinity) >= Number(filter.slowest) && (t.speed ?? Infinity) <= fastest &&
    `${t.file} ${t.folder} ${t.polarity} ${t.source}`.toLowerCase().includes(text));
  const { column, sign } = order;
  shown.sort((a, b) => (a[column] == null) - (b[column] == null) ||
    sign * ((a[column] > b[column]) - (a[column] < b[column])));
  COLUMNS.forEach(([name], k) => {
    $("headings").children[k].ariaSort = name !== column ? null : sign > 0 ? "ascending" : "descending";
  });
  const rows = document.createDocumentFragment();
  for (const track of shown) rows.append(track.row);
  $("rows").replaceChildren(rows);
  choose(shown.includes(chosen) ? chosen : shown.find((t) => !t.verdict) ?? shown[0]);
  count();
}

function count() {
  const having = (verdict) => tracks.filter((t) => t.verdict === verdict).length;
  const part = shown.length < tracks.length ? `${shown.length} of ` : "";
  $("counts").textContent = `${part}${tracks.length} tracks: ${having("accepted")} accepted, ` +
    `${having("rejected")} rejected, ${having(null)} not judged`;
}

function mark(track) {
  for (const node of [track.row.firstChild, ...(track === chosen ? [$("verdict")] : [])]) {
    node.textContent = node.className = track.verdict ?? "";
  }
}

// One track

async function choose(track) {
  if (chosen) chosen.row.ariaSelected = false;
  chosen = track;
  $("track").hidden = !track;
  if (!track) return;
  track.row.ariaSelected = true;
  track.row.scrollIntoView({ block: "nearest" });
  $("name").textContent = `${track.file}, track ${track.track}`;
  mark(track);
  for (const name of ["film", "stack"]) {
    $(name).removeAttribute("src"); // the last track's must not be judged for this one
    $(name).src = `tracks/${track.id}/${name}`;
  }
  $("scene").replaceChildren();
  $("curve").replaceChildren();
  describe(track);
  const { view, line, points } = await request(`tracks/${track.id}/points`);
  if (track !== chosen) return;
  drawScene(track, view, line);
  drawCurve(points);
}

function describe(t) {
  const facts = {
    Frames: `${t.first_frame} to ${t.last_frame}`,
    UTC: t.first_utc?.replace("T", " ").slice(0, 23),
    "x, y": `${t.x0.toFixed(1)}, ${t.y0.toFixed(1)} to ${t.x1.toFixed(1)}, ${t.y1.toFixed(1)}`,
    Speed: t.speed == null ? "unknown: a streak in one frame" : `${rounded(t.speed)} pixels a frame`,
    "RA, Dec": t.ra0 == null ? null : `${t.ra0.toFixed(5)}°, ${t.dec0.toFixed(5)}°`,
    "On the sky": t.arcsec_per_minute == null ? null
      : `${rounded(t.arcsec_per_minute)}″ a minute towards ${t.position_angle.toFixed(0)}°`,
    Spot: `${t.polarity}, deviation ${rounded(t.width)} pixels`,
    Evidence: t.source,
  };
  $("facts").replaceChildren(...Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

function drawScene(track, [left, top, width, height], line) {
  const box = { x: left - 0.5, y: top - 0.5, width, height };
  $("scene").setAttribute("viewBox", Object.values(box).join(" "));
  $("scene").replaceChildren(
    element("rect", "", box),
    element("image", "", { ...box, href: `tracks/${track.id}/scene`, preserveAspectRatio: "none" }),
    element("polyline", "", { points: line.map((p) => `${p.x},${p.y}`).join(" ") }),
    element("circle", "", { cx: line[0].x, cy: line[0].y, r: Math.max(width, height) / 45 }));
}

function drawCurve(all) {
  const has = (name) => all.filter((p) => p[name] != null).length > all.length * 0.8;
  const name = ["magnitude", "flux"].find(has) ?? "brightness";
  $("light").textContent = {
    magnitude: "Magnitude relative to the stars", flux: "Flux in counts", brightness: "Peak counts",
  }[name] + ", by frame" + (all.some((p) => p.saturated) ? "; saturated in red" : "");
  const points = all.filter((p) => p[name] != null);
  if (!points.length) return;
  const values = points.map((p) => p[name]);
  const span = name === "magnitude" // brighter is up
    ? [Math.max(...values) + 0.2, Math.min(...values) - 0.2]
    : [Math.min(0, ...values) * 1.1, Math.max(0, ...values) * 1.1];
  const [first, last] = [points[0].frame, points.at(-1).frame];
  const x = (frame) => 56 + 276 * (last > first ? (frame - first) / (last - first) : 0.5);
  const y = (value) => Math.min(130, Math.max(8, 130 - 122 * (value - span[0]) / (span[1] - span[0])));
  for (const value of [span[0], (span[0] + span[1]) / 2, span[1]]) {
    $("curve").append(
      element("line", "", { x1: 50, x2: 338, y1: y(value), y2: y(value) }),
      element("text", rounded(value), { x: 46, y: y(value) + 4, "text-anchor": "end" }));
  }
  $("curve").append(element("text", first, { x: 50, y: 146 }),
    element("text", last, { x: 338, y: 146, "text-anchor": "end" }));
  for (const p of points) {
    const error = p[`${name}_error`] ?? 0, at = x(p.frame);
    $("curve").append(
      element("line", "", { class: "error", x1: at, x2: at, y1: y(p[name] - error), y2: y(p[name] + error) }),
      element("circle", "", { class: p.saturated ? "saturated" : "", cx: at, cy: y(p[name]), r: 2 }));
  }
}

// Verdicts

function save(track, verdict) {
  track.verdict = verdict;
  mark(track);
  count();
  const options = { method: "POST", headers: { "X-Token": token }, body: JSON.stringify(verdict), keepalive: true };
  saving = saving.then(() => request(`tracks/${track.id}/verdict`, options)).then(
    () => { track.saved = verdict; },
    (error) => {
      track.verdict = track.saved;
      mark(track);
      count();
      fail(`The verdict on ${track.file}, track ${track.track} was not saved: ${error.message}`);
    });
}

function move(step) {
  choose(shown[shown.indexOf(chosen) + step] ?? chosen);
}

function judge(verdict) {
  if (!chosen) return;
  history.push([chosen, chosen.verdict]);
  save(chosen, verdict);
  if (verdict) move(1);
}

function undo() {
  if (!history.length) return;
  const [track, verdict] = history.pop();
  save(track, verdict);
  chosen?.row.removeAttribute("aria-selected");
  chosen = track;
  if (shown.includes(track)) choose(track);
  else { $("filters").reset(); list(); }
}

const KEYS = {
  a: () => judge("accepted"), r: () => judge("rejected"), c: () => judge(null), u: undo,
  arrowdown: () => move(1), arrowup: () => move(-1), j: () => move(1), k: () => move(-1),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) return;
  event.preventDefault();
  if (!event.repeat || !"arcu".includes(key)) KEYS[key](); // a held key judges only once
});
$("buttons").addEventListener("click", (event) => KEYS[event.target.closest("button")?.dataset.key]?.());
$("filters").addEventListener("input", list);
$("filters").addEventListener("submit", (event) => event.preventDefault());
$("filters").addEventListener("change", (event) => event.target.matches("select") && event.target.blur());

for (const [column, heading] of COLUMNS) {
  $("headings").append(element("th", heading));
  $("headings").lastChild.addEventListener("click", () => {
    order = { column, sign: order.column === column ? -order.sign : column === "file" ? 1 : -1 };
    list();
  });
}

try {
  const night = await request("tracks");
  ({ tracks, token } = night);
  document.title = `${night.title} · dimtrack review`;
  $("title").textContent = night.title;
  $("warnings").textContent = night.warnings.join("\n");
  $("warnings").hidden = !night.warnings.length;
  for (const track of tracks) {
    track.saved = track.verdict;
    track.row = element("tr");
    track.row.append(...COLUMNS.map(([name, , format]) => element("td", format(track[name]))));
    track.row.addEventListener("click", () => choose(track));
    mark(track);
  }
  list();
} catch (error) {
  fail(error.message);
}
