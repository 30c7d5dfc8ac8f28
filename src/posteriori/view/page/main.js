// Puts the page together.

import {
  addTargets,
  given,
  observe,
  retract,
  retractAll,
  stated,
  toggleState,
  toggleTarget,
  undoRow,
} from "./address.js";
import { hideAlert, showAlert } from "./alert.js";
import { Camera } from "./camera.js";
import { Cursor } from "./cursor.js";
import { Details } from "./details.js";
import { byId, download } from "./dom.js";
import { finder } from "./finder.js";
import { Findings } from "./findings.js";
import { Graph } from "./graph.js";
import { typeNumber } from "./measure.js";
import { overview } from "./overview.js";
import { Panel } from "./panel.js";
import { ask, latestOnly } from "./server.js";
import { timeline } from "./timeline.js";

const ZOOM_STEP = 1.4;

const outline = await ask("outline");
if (outline.error) {
  showAlert(outline.error, [], hideAlert);
  throw new Error(outline.error);
}
document.title = `${outline.title} – Posteriori`;
byId("title").textContent = outline.title;

const svg = byId("graph");
const camera = new Camera(svg, outline.size);
const graph = new Graph(svg, outline, camera);
const findings = new Findings({ accepted, unanswered, refused, busy });
const change = (edit) => findings.change(edit);
const panel = new Panel(graph, change, visit);
const details = new Details(graph, outline, findings, toggleTargetOf, visit);
const drawOverview = overview(byId("overview"), graph, camera);
const cursor = new Cursor(graph, openingNode(), describe);
const paintTimeline = timeline(byId("timeline").firstChild, outline.timeline, graph, activateCell);
const slowSignal = latestOnly();
let targets = []; // each pattern in the address, with the names that it stands for
let keyMarks = "";
let keepsAlert = false; // leaving a field enters its number, and that click must not hide a refusal

/** The first that the URL names, or else the one with the most arcs. */
function openingNode() {
  const { fields } = findings;
  const names = [
    ...fields.getAll("target"),
    ...[...fields.keys()].map((key) => key.replace("given.", "")),
  ];
  const named = names.map((name) => graph.named.get(name)).find(Boolean);
  return (
    named ?? graph.nodes.reduce((best, node) => (node.arcs.length > best.arcs.length ? node : best))
  );
}

function busy(isBusy) {
  svg.ariaBusy = isBusy;
  byId("status").classList.toggle("working", isBusy);
}

function accepted(reply) {
  const { fields } = findings;
  const signal = slowSignal();
  show(reply);
  if (!keepsAlert) dismiss();
  if (reply.warning) showAlert(reply.warning, [], dismiss);
  if (outline.uncertain) addIntervals(fields, signal);
  panel.answer(reply.sections, fields, signal);
}

/** The case stays, without numbers, so that it can be tried again or changed. */
function unanswered(reply) {
  const { fields } = findings;
  const found = graph.nodes.filter(({ name }) => stated(fields, name));
  show({
    readings: graph.nodes.map(() => ""),
    key: ["", 0],
    status: "No answer",
    findings: found.map(({ name, title }) => [name, `${title} = ${stated(fields, name)}`]),
    rows: fields.getAll("row").map((text) => [null, text]),
    targets: fields.getAll("target").map((own) => [own, graph.named.has(own) ? [own] : []]),
  });
  panel.answer([], fields, slowSignal());
  refused(reply, fields);
}

function show(reply) {
  const namesIn = (pairs) => pairs.map(([name]) => name).filter(Boolean);
  targets = reply.targets;
  const names = targets.flatMap(([, own]) => own);
  paint(reply);
  sayOfIntervals("");
  byId("status").textContent = reply.status;
  graph.mark("observed", namesIn(reply.findings));
  graph.mark("edited", namesIn(reply.rows));
  graph.mark("target", names);
  paintTimeline(reply.timeline);
  panel.list(reply);
  details.follow(names);
}

function paint({ readings, key: [marks, width] }) {
  graph.paint(readings);
  cursor.refresh();
  if (marks === keyMarks) return;
  const room = Math.max(width, 0) + 2;
  byId("key").innerHTML = keyMarks = marks;
  byId("key").parentElement.setAttribute("width", room);
  byId("key").parentElement.setAttribute("viewBox", `0 0 ${room} 16`);
}

async function addIntervals(fields, signal) {
  sayOfIntervals("Finding the intervals…", true);
  const reply = await ask("intervals", fields, signal);
  if (signal.aborted) return;
  sayOfIntervals(reply.error ? `No intervals. ${reply.error}` : "");
  if (!reply.error) paint(reply);
}

function sayOfIntervals(textContent, ariaBusy = false) {
  Object.assign(byId("intervals"), { textContent, ariaBusy });
}

function refused({ error, isDown, conflict = [] }, attempt) {
  const kept = findings.fields;
  const isNew = (name) => stated(attempt, name) !== stated(kept, name);
  const older = conflict.filter((name) => !isNew(name));
  const retry = (name) => (fields) => {
    for (const key of [...fields.keys()]) fields.delete(key);
    for (const field of attempt) fields.append(...field);
    retract(name)(fields);
  };
  const choices = (older.length ? older : conflict.length > 1 ? conflict : []).map((name) => [
    `Retract ${graph.named.get(name).title}`,
    () => change(retry(name)),
  ]);
  if (isDown) choices.push(["Try again", () => findings.follow()]);
  keepsAlert = !conflict.length && graph.nodes.some((n) => !n.states.length && isNew(n.name));
  showAlert(error, choices, dismiss);
  markConflict(conflict);
}

function dismiss() {
  keepsAlert = false;
  hideAlert();
  markConflict([]);
}

function markConflict(names) {
  graph.mark("conflict", names);
  panel.markConflict(names);
  drawOverview();
}

function describe(node, part) {
  if (!part) return { ariaLabel: `${node.title}: show its table` };
  const shown = node.element.querySelectorAll(".number, .value")[part - 1]?.textContent ?? "";
  if (!node.states.length) return { ariaLabel: `${node.title}: ${shown}. Type a number` };
  const state = node.states[part - 1];
  const ariaPressed = given(findings.fields, node.name).includes(state);
  return { ariaLabel: `${node.title} = ${state}: ${shown}`, ariaPressed };
}

function visit(node) {
  graph.current = node;
  camera.approach(node.box, true);
  cursor.go(node, 0);
  graph.mark("found", [node.name]);
  svg.scrollIntoView({ block: "nearest" }); // a narrow page scrolls
  if (details.node) details.select(node);
}

function toggleTargetOf(node) {
  change(toggleTarget(node.name, targets));
}

function activate({ node, part }, alongside) {
  graph.mark("found", []);
  if (part && graph.isFar) return camera.approach(node.box); // its rows are not drawn
  if (!part) return details.select(details.node === node ? null : node);
  if (node.states.length) return change(toggleState(node.name, node.states[part - 1], alongside));
  const [value = ""] = given(findings.fields, node.name);
  const label = `The value of ${node.title}`;
  typeNumber(byId("measure"), camera, node.parts[part], label, value, (text) => {
    dismiss();
    change(text ? observe(node.name, text) : retract(node.name));
  });
}

/** A state needs no card in view, but a number is typed on one. */
function activateCell({ node, part }, alongside) {
  if (node.states.length) return change(toggleState(node.name, node.states[part - 1], alongside));
  visit(node);
  if (node.parts[part]) activate({ node, part });
}

/** The button has the name of the question that makes the file. */
async function save(question, name, type) {
  Object.assign(byId(question), { ariaBusy: true, disabled: true });
  const reply = await ask(question, findings.fields);
  Object.assign(byId(question), { ariaBusy: false, disabled: false });
  if (reply.error) showAlert(reply.error, [], dismiss);
  else download(name, type, reply.text);
}

svg.addEventListener("click", (event) => {
  const hit = graph.at(event.target);
  if (!hit || (event.detail && camera.dragged)) return;
  if (graph.isFar) return cursor.go(hit.node, 0);
  if (event.target.closest(".rest")) return details.select(hit.node);
  // The drawing can move between the two clicks of a double click.
  if (hit.part < 0 || (event.detail > 1 && hit.node.parts[hit.part] !== cursor.element)) return;
  cursor.place(hit.node, hit.part);
  cursor.element.focus({ preventScroll: true, focusVisible: false });
  activate(hit, event.shiftKey);
});

svg.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" || event.key === " ") activate(cursor, event.shiftKey);
  else if (/^t$/i.test(event.key) && cursor.node.states.length) toggleTargetOf(cursor.node);
  else return;
  event.preventDefault();
});

const zoomIn = (byId("zoom-in").onclick = () => camera.zoom(ZOOM_STEP));
const zoomOut = (byId("zoom-out").onclick = () => camera.zoom(1 / ZOOM_STEP));
const fit = (byId("fit").onclick = () => camera.fit());
byId("export").onclick = () => save("export", `${outline.title}.svg`, "image/svg+xml");
byId("download").onclick = () => save("download", `${outline.title}.json`, "application/json");
byId("undo").onclick = () => change(undoRow(-1));
byId("clear").onclick = () => change(retractAll);
finder(byId("search"), graph.nodes, visit);
finder(
  byId("add-target"),
  graph.nodes.filter((node) => node.states.length),
  ({ name }) => change(addTargets(name)),
  (name) => (/[*?[]/.test(name) ? [{ name, fullName: `All whose names fit ${name}` }] : []),
);

const shortcuts = {
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  0: fit,
  "/": () => byId("search").focus(),
  u: () => change(undoRow(-1)),
  Escape: () => (byId("alert").hidden ? details.select(null) : dismiss()),
};
addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
});

camera.open(cursor.node.box);
findings.follow();
