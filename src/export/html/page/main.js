// Unpacks the profile and puts the page together.

function showReport(profile) {
  const choice = new Choice(profile);
  byId("report").hidden = false;
  showHeader(profile);
  if (profile.leaks) showLeaks(profile.leaks);
  new ScopeBar(profile, choice);
  new FunctionTable(profile, choice);
  new Details(profile, choice);
  const flame = new ReportViewer(profile, choice);
  const ranks = profile.ranks && new RankPlot(profile, choice);
  const plots = [createLanes(profile, choice), ranks, profile.memory && new MemoryPlot(profile), flame].filter(Boolean);
  choice.setScope({});

  const redraw = () => plots.forEach((plot) => plot.draw());
  new ResizeObserver(redraw).observe(document.querySelector("header"));
  window.addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  window.addEventListener("scroll", () => tooltip.hide());
  return { flame }; // the tests read its layout
}

function showFailure(error) {
  byId("failure").hidden = false;
  byId("failure").textContent =
    `This report cannot be shown: the file is damaged, or the browser is older than 2023. (${error})`;
  throw error;
}

const report = unpack(byId("data").textContent)
  .then((data) => showReport(new Profile(data)))
  .catch(showFailure);
