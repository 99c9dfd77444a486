// Step charts of a value over time, drawn as SVG.

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function when(seconds) {
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(seconds * 1000).toLocaleString(undefined, parts);
}

// `points` are [seconds, value], oldest first, and each value holds until the next.
function stepChart(width, points, format) {
  const [height, left, top, bottom] = [128, 64, 8, 106];
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const most = points.reduce((most, [, value]) => Math.max(most, value), 0);
  // The latest value needs some room to the right of its step.
  const x = (time) => left + ((time - first) / (last - first || 1)) * (width - left) * 0.94;
  const y = (value) => bottom - (value / (most || 1)) * (bottom - top);
  const steps = points.map(([time, value]) => `H${x(time).toFixed(1)}V${y(value).toFixed(1)}`);
  const curve = `M${left} ${y(points[0][1])}${steps.join("")}H${width}`;
  const label = `From ${format(points[0][1])} on ${when(first)} to ${format(points.at(-1)[1])} on ${when(last)}`;
  const chart = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  for (const value of new Set([0, most])) {
    chart.append(
      shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    );
  }
  chart.append(
    shape("path", { class: "area", d: `${curve}V${bottom}H${left}Z` }),
    shape("path", { class: "curve", d: curve }),
    shape("text", { x: left, y: height - 4 }, when(first)),
    shape("text", { x: width, y: height - 4, "text-anchor": "end" }, last > first ? when(last) : ""),
  );
  return chart;
}

