// The components' switches, and the table that they make.
(() => {
  const table = JSON.parse(document.getElementById("table-data").textContent);
  const switches = [...document.querySelectorAll(".component input[role=switch]")];

  function update() {
    for (const it of switches) {
      const card = it.closest(".component");
      card.classList.toggle("removed", it.checked);
      card.querySelector(".changed").hidden = it.checked === it.defaultChecked;
    }
    const count = switches.filter(it => it.checked !== it.defaultChecked).length;
    document.getElementById("changes").textContent = `${count || "No"} change${count === 1 ? "" : "s"}`;
  }

  function save() {
    const lines = [table.columns, ...table.rows].map(cells => [...cells]);
    for (const it of switches) lines[+it.value + 1][table.columns.indexOf("status")] = it.checked ? "bad" : "good";
    // The browser chooses the folder, so the table says where its decomposition is.
    if (table.decomposition && location.protocol === "file:") {
      const address = new URL("./" + table.decomposition, location).href;
      lines.forEach((cells, k) => cells.push(k ? address : table.place));
    }
    const quoted = cell => /["\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
    const text = lines.map(cells => cells.map(quoted).join("\t") + "\n").join("");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], {type: "text/tab-separated-values"}));
    link.download = table.name;
    link.click();
    document.getElementById("saved").hidden = false;
  }

  for (const it of switches) it.onchange = update;
  document.getElementById("save").onclick = save;
  addEventListener("pageshow", update);  // a browser may restore the switches of an earlier visit
})();
