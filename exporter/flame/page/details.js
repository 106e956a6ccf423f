// What the page says in words: of the profiles, of one box, and of the selected function.
/** @import {Func} from "./functions.js" */
/** @import {Box, Tree} from "./tree.js" */
import {hotLines} from "./functions.js";
import {append, comparison, element, exact, percent, setText} from "./text.js";

const MOST_LINES = 20;

/** @param {Tree} tree */
export function showProfiles({profiles, boxes}) {
	const compares = profiles.length > 1;
	const titles = profiles.map(({programs}) => programs.sort().join(", ") || "Flame graph");
	document.title = [...new Set(titles)].reverse().join(" → ");
	setText("title", document.title);
	setText("notes", [...new Set(profiles.flatMap(({notes}) => notes))].join(" "));
	profiles.forEach(({omissions}, side) => {
		const prefix = compares ? ["New profile: ", "Old profile: "][side] : "";
		for (const omission of omissions) append(element("omissions", HTMLElement), "li", prefix + omission);
	});
	const kinds = new Set();
	for (const box of boxes) kinds.add(box.inlined ? "inlined" : box.func.kind);
	const legend = ["program", "library", "kernel", "inlined"].filter(kind => kinds.has(kind));
	for (const kind of compares ? ["grew", "same", "shrank"] : legend)
		append(element("legend", HTMLElement), "span", kind, kind);
	document.body.classList.toggle("compares", compares);
}

/** @param {Tree} tree @param {number} old @param {number} now */
function figure({profiles, root}, old, now) {
	return profiles.length > 1 ? comparison(old, now) : `${exact(now)} (${percent(now, root.total)})`;
}

/** @param {Tree} tree @param {string} weight @param {boolean} isPart of the threads */
export function showTotal({profiles, root}, weight, isPart) {
	const [{event}, old] = profiles;
	const caveat = isPart && profiles.some(({sampled}) => sampled) ? " (estimated)" : "";
	const total = old ? comparison(root.oldTotal, root.total) : exact(root.total);
	const unit = event ? `${weight} of ${event}` : weight;
	setText("total", (old ? `${unit}: ${total}` : `${total} ${unit}`) + caveat);
}

/** @param {Tree} tree @param {Box} box @returns {string} all that it shows */
export function showBox(tree, {func, inlined, own, oldOwn, total, oldTotal}) {
	const name = func.name + (inlined ? " (inlined)" : "") + (isCode(func) ? ` in ${func.binary}` : "");
	const figures = figure(tree, oldTotal, total) + (own || oldOwn ? `; own ${figure(tree, oldOwn, own)}` : "");
	setText("box-name", name);
	setText("box-figures", figures);
	return `${name}: ${figures}`;
}

/** @param {Func} func */
function isCode({kind}) {
	return kind !== "none" && kind !== "process";
}

/**
 * Lines move between builds, so a comparison shows one profile's.
 * @param {Tree} tree
 * @param {Func} func
 * @param {string} weight
 * @param {boolean} old
 */
function showLines({profiles}, func, weight, old) {
	const side = (old && func.frames[1].length) || !func.frames[0].length ? profiles.length - 1 : 0;
	const lines = hotLines(profiles[side], func.frames[side], weight);
	const whole = lines.reduce((sum, {cost}) => sum + cost, 0);
	const known = lines.filter(({line}) => line);
	const table = element("lines", HTMLTableElement);
	table.replaceChildren();
	if (!known.length) return;
	const profile = profiles.length > 1 ? ` of the ${side ? "old" : "new"} profile` : "";
	const threads = profiles[side].threads.length > 1 ? ", in all threads" : "";
	append(table, "caption", `Hot lines${profile}, by own ${weight}${threads}`);
	for (const {file, line, cost} of known.slice(0, MOST_LINES)) {
		const row = table.insertRow();
		append(row, "td", exact(cost));
		append(row, "td", percent(cost, whole));
		append(row, "td", `${file.split("/").pop()}:${line}`, "name").title = `${file}:${line}`;
	}
}

/** @param {Tree} tree @param {Func | undefined} func @param {string} weight @param {boolean} old */
export function showFunction(tree, func, weight, old) {
	element("help", HTMLElement).hidden = Boolean(func);
	element("function", HTMLElement).hidden = !func;
	if (!func) return;
	setText("name", func.name);
	setText("source", isCode(func) ? `${func.source || "No source file is known"}, in ${func.binary}` : "");
	setText("own", figure(tree, func.oldOwn, func.own));
	setText("inclusive", figure(tree, func.oldTotal, func.total));
	showLines(tree, func, weight, old);
}

/** The clipboard's newer interface is absent from pages that come by plain HTTP. @param {Func} func */
export function copyName({name}) {
	/** @param {ClipboardEvent} event */
	const fill = event => {
		event.clipboardData?.setData("text/plain", name);
		event.preventDefault();
	};
	document.addEventListener("copy", fill);
	setText("copied", document.execCommand("copy") ? `Copied ${name}` : "The browser refused to copy");
	document.removeEventListener("copy", fill);
}
