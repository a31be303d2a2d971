'use strict';

const figuresUrl = location.pathname.replace(/\/?$/, '/figures.json');
const byId = id => document.getElementById(id);
const mostRows = 200;
// Whether each base's details are open, once the reader has chosen. Until then, alerts decide.
const chosen = new Map();
let figures = null;

// Strings among the children become text nodes, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(child => child !== null));
  return made;
}

function inWords(seconds) {
  if (seconds === null) return '–';
  const units = [[3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms'], [1e-6, 'µs']];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [Infinity, 'ms'];
  const amount = seconds / size;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit}`;
}

const number = count => count.toLocaleString('en');
const small = (text, className) => element('small', className, text);
const flagged = count => element(count ? 'b' : 'span', count ? 'warning' : '', number(count));
const p95 = times => inWords(times.count ? times.p95 : null);

function bar(base) {
  const full = base.limit > 0 && base.in_use >= base.limit;
  const part = (className, count) => {
    const made = element('span', className);
    made.style.width = `${100 * count / Math.max(base.limit, base.open, 1)}%`;
    return made;
  };
  const made = element('div', full ? 'bar full' : 'bar',
                       part('used', base.in_use), part('idle', base.idle));
  made.role = 'img';
  made.ariaLabel = `${base.in_use} of ${base.limit} in use${full ? ', full' : ''}`;
  return made;
}

// A column has a heading, perhaps a remark beneath it, and makes a cell's content from an item.
const baseColumns = [
  {heading: 'Base', text: true, content: base => [
    element('button', '', base.name),
    small(`idle time-out ${inWords(base.idle_timeout)}`),
    base.replica_usable === false ? small('replica skipped', 'warning') : null]},
  {heading: 'Usage', text: true, content: bar},
  {heading: 'In use / open / limit', content: base => [
    `${base.in_use} / ${base.open} / ${base.limit}`,
    base.overflow_now ? small(`+${base.overflow_now} overflow now`, 'warning') : null]},
  {heading: 'Peak', content: base => number(base.peak)},
  {heading: 'Overflow', remark: 'since the sweep', content: base => [
    flagged(base.overflow_since_sweep), small(`${number(base.overflow_total)} total`)]},
  {heading: 'Waiting', content: base => flagged(base.waiting)},
  {heading: 'Wait p95', remark: 'recent', content: base => inWords(base.wait_p95)},
  {heading: 'Open transactions', remark: 'last 24 hours',
   content: base => flagged(base.open_transactions)},
];

const holderColumns = [
  {heading: 'Label', text: true, content: holder => holder.label},
  {heading: 'Session', text: true, content: holder => holder.session},
  {heading: 'Held for', content: holder => [inWords(holder.age), holder.dedicated ? ', dedicated' : '']},
  {heading: 'Idle in a transaction', content: ({idle_in_transaction: idle}) =>
    element('span', idle >= 1 ? 'warning' : '', inWords(idle))},
];

const labelColumns = [
  {heading: 'Label', text: true, content: label => label.label},
  {heading: 'Requests', content: label => number(label.wait.count)},
  {heading: 'Held in all', content: label => inWords(label.hold.count ? label.hold.sum : null)},
  {heading: 'Wait p95', content: label => p95(label.wait)},
  {heading: 'Hold p95', content: label => p95(label.hold)},
  {heading: 'Statement p95', content: label => p95(label.statement)},
  {heading: 'Time-outs', content: label => flagged(label.timeouts)},
];

function headings(columns) {
  return element('thead', '', element('tr', '', ...columns.map(({heading, remark, text}) =>
    element('th', text ? 'text' : '', heading, remark ? small(remark) : null))));
}

function row(columns, item) {
  return element('tr', '', ...columns.map(({heading, text, content}) => {
    const cell = element('td', text ? 'text' : '', ...[content(item)].flat());
    cell.dataset.heading = heading;
    return cell;
  }));
}

function section(title, columns, items) {
  const rows = items.slice(0, mostRows).map(item => row(columns, item));
  return element('div', '', element('h2', '', title), rows.length
    ? element('table', '', headings(columns), element('tbody', '', ...rows))
    : small('None'),
    items.length > mostRows ? small(`and ${items.length - mostRows} more`) : null);
}

function details(base) {
  const labels = [...base.labels].sort((one, other) => other.hold.sum - one.hold.sum);
  const cell = element('td', 'text', section('Holders now', holderColumns, base.holders),
                       section('Labels since the start', labelColumns, labels));
  cell.colSpan = baseColumns.length;
  return element('tr', 'details', cell);
}

function baseRows(base, hasAlert) {
  const isOpen = chosen.get(base.name) ?? hasAlert;
  const summary = row(baseColumns, base);
  summary.className = 'base';
  summary.querySelector('button').ariaExpanded = isOpen;
  return element('tbody', '', summary, isOpen ? details(base) : null);
}

function alertItem(alert) {
  return element('li', alert.level, element('b', '', alert.level),
                 element('span', '', element('strong', '', alert.base), `: ${alert.finding}.`),
                 small(`${alert.advice} (${alert.name}, for ${inWords(alert.age)})`));
}

function notes(matches) {
  const note = (text, className) => element('p', className, text);
  const log = figures.event_log;
  return [
    figures.bases.length ? null : note('No base has been asked for a connection yet.'),
    matches > mostRows ? note(`${matches - mostRows} more bases: find one by its name.`) : null,
    ...figures.budgets.map(({name, used, limit}) =>
      note(`Budget ${name}: ${used} of ${limit} connections.`)),
    note(figures.counts_all_processes ? 'Open transactions are summed over all processes.'
                                      : 'Open transactions count this process only.'),
    log?.problem ? note(`The event log isn't working: ${log.problem}`, 'critical') : null,
    log?.dropped ? note(`Events lost to the log: ${number(log.dropped)}.`, 'warning') : null,
  ].filter(Boolean);
}

// Changes only what differs, so that focus, scrolling and selected text survive an update.
function update(parent, children) {
  children.forEach((wanted, index) => {
    const shown = parent.childNodes[index];
    if (!shown) return parent.append(wanted);
    if (shown.isEqualNode(wanted)) return;
    if (!shown.cloneNode().isEqualNode(wanted.cloneNode())) {
      if (shown.nodeName !== 'BUTTON') return shown.replaceWith(wanted);
      shown.ariaExpanded = wanted.ariaExpanded;
    }
    update(shown, [...wanted.childNodes]);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function draw() {
  const alerted = new Set(figures.alerts.map(alert => alert.base));
  const wanted = byId('filter').value.toLowerCase();
  const bases = figures.bases.filter(base => base.name.toLowerCase().includes(wanted));
  // Those in trouble must not be among the ones left out.
  if (bases.length > mostRows) {
    bases.sort((one, other) => alerted.has(other.name) - alerted.has(one.name));
  }
  byId('filter').hidden = figures.bases.length <= 10 && !wanted;
  update(byId('alerts'), figures.alerts.slice(0, mostRows).map(alertItem));
  update(byId('bases'), [headings(baseColumns), ...bases.slice(0, mostRows).map(
    base => baseRows(base, alerted.has(base.name)))]);
  update(byId('notes'), notes(bases.length));
}

function showStatus(text, isStale) {
  update(byId('status'), [new Text(text)]);
  byId('status').className = isStale ? 'critical' : '';
  document.body.className = isStale ? 'stale' : '';
}

async function refresh() {
  if (!document.hidden || !figures) {
    try {
      const reply = await fetch(location.origin + figuresUrl, {signal: AbortSignal.timeout(10000)});
      if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
      figures = await reply.json();
      draw();
      showStatus('Live', false);
    } catch (failure) {
      showStatus(`Out of date: ${failure.message}`, true);
    }
  }
  setTimeout(refresh, figures?.bases.length > mostRows ? 5000 : 1000);
}

byId('filter').addEventListener('input', draw);
byId('bases').addEventListener('click', ({target}) => {
  const button = target.closest('.base')?.querySelector('button');
  if (!button) return;
  chosen.set(button.textContent, button.ariaExpanded !== 'true');
  draw();
});
refresh();
