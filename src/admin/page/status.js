// Clients choose the URLs and header names shown here, so data only ever becomes text, never markup.

const chartSeconds = 60
const tokenKey = 'herdgate-token'
const reasons = {
  'no-store': 'The origin sends no-store',
  private: 'The origin sends private',
  'vary-star': 'The origin sends Vary: *',
  'set-cookie': 'The response sets a cookie',
  partial: 'The response is partial',
  'event-stream': 'The response is an event stream',
  'no-lifetime': 'No lifetime from the origin, and no ttl',
  authorization: 'The request has Authorization',
  status: 'The status may not be shared',
  'zero-lifetime': 'The origin gives a lifetime of zero'
}

let samples = [] // Within the chart's time window, oldest first.
let timer

const getElement = id => document.getElementById(id)
const sum = numbers => numbers.reduce((total, each) => total + each, 0)
const formatCount = number => Math.round(number).toLocaleString('en')
const formatCompact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format
const formatPercent = (part, whole) => `${whole > 0 ? (Math.floor(1000 * part / whole) / 10).toFixed(1) : 0}%`
const countRequests = route => sum(Object.values(route.requests))

// `units` holds each unit's name and size, smallest first.
function formatAmount (amount, units) {
  const [name, size] = units.findLast(([, size]) => amount >= size) ?? units[0]
  return `${Number((amount / size).toFixed(amount < 10 * size ? 1 : 0))} ${name}`
}
const formatBytes = amount => formatAmount(amount, [['B', 1], ['KiB', 2 ** 10], ['MiB', 2 ** 20], ['GiB', 2 ** 30]])
const formatDuration = seconds => formatAmount(seconds, [['µs', 1e-6], ['ms', 1e-3], ['s', 1], ['min', 60], ['h', 3600], ['d', 86400]])

function setText (id, text, severity = '') {
  if (getElement(id).textContent !== text) getElement(id).textContent = text
  getElement(id).dataset.severity = severity
}

// Unchanged cells are not rewritten, so that a URL can be selected and copied.
function fillTable (id, rows) {
  const body = getElement(id)
  while (body.rows.length > rows.length) body.deleteRow(-1)
  rows.forEach((texts, index) => {
    const row = body.rows[index] ?? body.insertRow()
    texts.forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell()
      if (cell.textContent !== text) cell.textContent = text
    })
    row.cells[0].title = texts[0]
  })
}

// A histogram tells only which bucket holds a quantile.
function formatQuantile (share, buckets, bounds) {
  let left = share * sum(buckets)
  const index = buckets.findIndex(size => (left -= size) <= 0)
  return index < bounds.length ? `≤ ${formatDuration(bounds[index])}` : `> ${formatDuration(bounds.at(-1))}`
}

function showTiles (status) {
  // A request that herdgate rejected saved no fetch.
  const errors = sum(status.routes.map(route => route.requests.error))
  const saved = Math.max(0, status.requests - errors - status.origin_fetches)
  const tiles = {
    requests: [formatCount(status.requests), `${formatCount(status.connections)} connections open`],
    fetches: [formatCount(status.origin_fetches), 'since the start'],
    saved: [formatCount(saved), `${formatPercent(saved, status.requests)} of requests`],
    waiters: [formatCount(status.waiters), `${formatCount(status.wait_timeouts)} waits timed out`],
    memory: [formatBytes(status.bytes), `${formatCompact(status.entries)} entries, ${formatCompact(status.evictions)} evicted`]
  }
  setText('memory-limit', `of ${formatBytes(status.max_bytes)}`)
  for (const [id, [value, note]] of Object.entries(tiles)) {
    setText(id, value)
    setText(`${id}-note`, note)
  }
}

function showChart () {
  const rates = samples.slice(1).map((sample, index) => {
    const rate = name => (sample[name] - samples[index][name]) / (sample.uptime - samples[index].uptime)
    const x = 100 - 100 * (samples.at(-1).uptime - sample.uptime) / chartSeconds
    return { x, request: rate('requests'), fetch: rate('origin_fetches') }
  })
  const peak = Math.max(1, ...rates.flatMap(rate => [rate.request, rate.fetch]))
  const top = [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map(step => step * 10 ** Math.floor(Math.log10(peak))).find(each => each >= peak)
  const points = name => rates.map(rate => `${rate.x},${100 - 100 * rate[name] / top}`).join(' ')
  for (const name of ['request', 'fetch']) {
    getElement(`${name}-line`).setAttribute('points', points(name))
    setText(`${name}-rate`, rates.length > 0 ? formatCount(rates.at(-1)[name]) : '')
  }
  getElement('request-area').setAttribute('points', `${rates[0]?.x ?? 100},100 ${points('request')} 100,100`)
  setText('scale-top', formatCompact(top))
  setText('scale-middle', formatCompact(top / 2))
}

function showRoutes (status) {
  const earlier = new Map(samples[0].routes.map(route => [route.name, route]))
  fillTable('routes', status.routes.flatMap(route => {
    const before = earlier.get(route.name)
    const getIncrease = result => route.requests[result] - (before?.requests[result] ?? 0)
    const total = sum(Object.keys(route.requests).map(getIncrease))
    if (total === 0) return []
    const times = route.times.map((size, index) => size - (before?.times[index] ?? 0))
    return [[route.name, formatCount(total), formatPercent(getIncrease('hit') + getIncrease('stale'), total),
      formatPercent(getIncrease('collapsed'), total), formatCount(getIncrease('error')),
      ...[0.5, 0.99].map(share => formatQuantile(share, times, status.time_bounds))]]
  }))
}

function showLists (status) {
  fillTable('flights', status.flights.map(flight =>
    [flight.url, flight.streaming ? 'streaming' : formatCount(flight.waiters), formatDuration(flight.seconds)]))
  fillTable('hottest', status.hottest.map(key => [key.url, formatCount(key.hits)]))
  const causes = status.routes.flatMap(route => [
    ...Object.entries(route.unshared).map(([reason, total]) => [route.name, reasons[reason] ?? reason, total]),
    ...Object.entries(route.splits).map(([header, total]) => [route.name, `Requests differ in ${header}`, total])
  ])
  causes.sort((a, b) => b[2] - a[2])
  fillTable('unshared', causes.slice(0, 10).map(([route, cause, total]) => [route, cause, formatCount(total)]))
}

function showStatus (status) {
  status.requests = sum(status.routes.map(countRequests))
  // A counter that decreases means that the process has restarted.
  const last = samples.at(-1)
  if (['uptime', 'requests', 'origin_fetches'].some(name => status[name] < last?.[name])) samples = []
  samples = [...samples.filter(sample => sample.uptime >= status.uptime - chartSeconds - 0.5), status]

  setText('about', `${status.version}, up ${formatDuration(status.uptime)}`)
  setText('redis', `Redis ${status.redis}`, { up: 'good', down: 'bad' }[status.redis])
  setText('state', status.draining ? 'Draining' : 'Live', status.draining ? 'bad' : 'good')
  showTiles(status)
  showChart()
  showRoutes(status)
  showLists(status)
}

// Sends a POST if there is a body. A thrown error has a message for the user, and the HTTP status if any.
async function callAdmin (path, body) {
  const token = sessionStorage.getItem(tokenKey)
  const headers = { 'Content-Type': 'application/json' }
  // A header's value is bytes, one to a character.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`
  const request = { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body), signal: AbortSignal.timeout(10_000) }
  const response = await fetch(path, request).catch(() => { throw new Error('herdgate does not respond') })
  const result = await response.json()
  if (!response.ok) throw Object.assign(new Error(result.detail), { status: response.status })
  return result
}

function showDashboard (isShown) {
  getElement('board').hidden = getElement('redis').hidden = !isShown
  getElement('login').hidden = isShown
}

function askForToken () {
  const wasWrong = sessionStorage.getItem(tokenKey) !== null
  sessionStorage.removeItem(tokenKey)
  showDashboard(false)
  setText('state', 'Locked')
  setText('login-note', wasWrong ? 'That is not admin.token.' : 'It is kept in this tab only.', wasWrong ? 'bad' : '')
  getElement('token').focus()
}

async function poll () {
  try {
    showStatus(await callAdmin('status'))
    showDashboard(true)
    getElement('board').className = ''
  } catch (error) {
    if (error.status === 401) return askForToken()
    setText('state', error.message, 'bad')
    getElement('board').className = 'outdated'
  }
  clearTimeout(timer)
  timer = setTimeout(poll, 1000)
}

getElement('login').addEventListener('submit', event => {
  event.preventDefault()
  sessionStorage.setItem(tokenKey, getElement('token').value)
  getElement('token').value = ''
  poll()
})

getElement('purge-kind').addEventListener('change', ({ target }) => {
  getElement('purge-value').disabled = target.value === 'all'
  getElement('purge-value').placeholder = { url: '/trending', prefix: '/products/', tags: 'account:7', all: '' }[target.value]
})

getElement('purge').addEventListener('submit', async event => {
  event.preventDefault()
  const kind = getElement('purge-kind').value
  const text = getElement('purge-value').value.trim()
  if (kind === 'all' && !confirm('Purge every entry?')) return
  setText('purge-note', 'Purging')
  try {
    const value = { tags: [text], all: true }[kind] ?? text
    const { purged } = await callAdmin('purge', { [kind]: value, soft: getElement('purge-soft').checked })
    setText('purge-note', `Purged ${kind === 'all' ? 'everything' : text} in the ${purged}.`, 'good')
  } catch (error) {
    setText('purge-note', error.message, 'bad')
  }
})

poll()
