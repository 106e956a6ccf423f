// Appended to a flame graph: acts as a user would, and replaces the page by a log of what it showed.
const log = [];
addEventListener("error", event => log.push("error: " + event.message));
addEventListener("securitypolicyviolation", event => log.push("blocked: " + event.blockedURI));

const shown = id => document.getElementById(id).textContent;
const boxes = () => Array.from(document.querySelectorAll("#graph g"), g => ({
	label: g.querySelector("div").textContent,
	fill: g.querySelector("rect").getAttribute("fill"),
	place: g.querySelector("rect").getBoundingClientRect(),
}));

// The rows from the top down, each box with its percentage of the width.
function look(step) {
	const width = document.querySelector("#graph svg").getBoundingClientRect().width;
	const rows = new Map();
	for (const {label, fill, place} of boxes().sort((a, b) => a.place.y - b.place.y || a.place.x - b.place.x)) {
		const box = `${label} ${Math.round(100 * place.width / width)}${fill == MATCH_COLOR ? " match" : ""}`;
		rows.set(place.y, [...rows.get(place.y) ?? [], box]);
	}
	log.push(step + ":", ...Array.from(rows.values(), row => "  " + row.join(" | ")));
}

function mouse(type, label) {
	const {x, y, width, height} = boxes().find(box => box.label == label).place;
	document.elementFromPoint(x + width / 2, y + height / 2).dispatchEvent(new MouseEvent(type, {bubbles: true}));
}

function search(query) {
	const field = document.getElementById("search");
	field.value = query;
	field.dispatchEvent(new Event("input"));
	log.push(`search ${query}: ${shown("matches")}`);
}

function act() {
	log.push(`${document.title}: ${shown("total")}. ${shown("notes")}`);
	for (const item of document.querySelectorAll("#omissions li"))
		log.push(`${item.offsetHeight ? "lacks" : "hidden"}: ${item.textContent}`);
	look("start");
	mouse("mouseover", "inner (inlined)");
	log.push("hover: " + shown("details"));

	mouse("click", "relay");
	look("zoomed");
	document.getElementById("reset").click();
	look("reset");

	for (const query of ["/(/", "[", "/^(inner|relay)$/", "<\/SCRIPT>", "WORK"])
		search(query);
	look("found");
	document.getElementById("inverted").click();
	look("inverted");
	search("");
	mouse("click", "inner (inlined)");
	look("inverted and zoomed");
	log.push(`fetched ${performance.getEntriesByType("resource").length}, injected ${"injected" in window}`);
}

addEventListener("load", () => {
	try {
		act();
	} catch (error) {
		log.push("error: " + error.message);
	}
	document.documentElement.textContent = ["", ...log, ""].join("\n");
});
