// Lays out the OpenAPI description, with no script from the internet.

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const table = (rows) => element("table", ...rows.map((row) => element("tr", ...row.map((cell) => element("td", cell)))));
const describe = ({ description, schema }) => description ?? schema.enum?.join(", ") ?? "";

const { paths } = await (await fetch("openapi.json")).json();
const statuses = new Map();
for (const [path, operations] of Object.entries(paths)) {
  for (const [method, { description, parameters, responses }] of Object.entries(operations)) {
    const rows = parameters.filter((each) => each.in === "query").map((each) => [each.name, describe(each)]);
    document.body.append(element("h2", `${method.toUpperCase()} ${path}`), element("p", description), table(rows));
    for (const [status, response] of Object.entries(responses)) if (status >= 400) statuses.set(status, response.description);
  }
}
document.body.append(element("h1", "Errors"), element("p", "Each is JSON whose detail names the cause."), table([...statuses]));
