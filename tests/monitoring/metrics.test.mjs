import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import test from 'node:test'

import { startDeployment, waitUntil } from './deployment.mjs'

const scrapeMetrics = async deployment => (await fetch(`${deployment.adminUrl}/metrics`)).text()

// Returns the sample values by metric name and labels, without the `herdgate_` prefix.
async function getSamples (deployment) {
  const lines = (await scrapeMetrics(deployment)).matchAll(/^herdgate_(.+) (\S+)$/gm)
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]))
}

test('30 concurrent requests are counted exactly', async t => {
  const deployment = await startDeployment(t, { hasRedis: true, routes: [{ path: '/delayed' }] })
  const pendingRequests = deployment.sendConcurrentRequests('/delayed', 30)
  await waitUntil(async () => (await getSamples(deployment)).waiters === 29)
  deployment.origin.release()
  await pendingRequests
  await waitUntil(async () => (await getSamples(deployment)).connections === 0)

  const actual = await getSamples(deployment)
  const expected = {
    'requests_total{route="/delayed",result="miss"}': 1,
    'requests_total{route="/delayed",result="collapsed"}': 29,
    'request_duration_seconds_count{route="/delayed"}': 30,
    'request_duration_seconds_bucket{route="/delayed",le="60"}': 30,
    'request_duration_seconds_bucket{route="/delayed",le="+Inf"}': 30,
    origin_fetches_total: 1,
    origin_duration_seconds_count: 1,
    wait_duration_seconds_count: 29,
    'leases_total{outcome="won"}': 1,
    'leases_total{outcome="waited"}': 0,
    'leases_total{outcome="taken_over"}': 0,
    waiters: 0,
    store_entries: 1,
    redis_up: 1
  }
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map(series => [series, actual[series]])), expected)
  assert.ok(actual.redis_duration_seconds_count > 0)
})

test('reloads are counted by result', async t => {
  const deployment = await startDeployment(t)
  deployment.child.kill('SIGHUP')
  await waitUntil(async () => (await getSamples(deployment))['reloads_total{result="ok"}'] === 1)
  fs.writeFileSync(deployment.configPath, 'orign: nowhere')
  deployment.child.kill('SIGHUP')
  await waitUntil(async () => (await getSamples(deployment))['reloads_total{result="failed"}'] === 1)
  assert.equal((await getSamples(deployment))['reloads_total{result="ok"}'], 1)
})

test('promtool accepts the metrics, which include every metric in the alerts and the dashboard', async t => {
  const deployment = await startDeployment(t, { hasRedis: true, routes: [{ path: '/private', name: 'a "b" \\ c' }] })
  await deployment.getCacheStatus('/private')
  await waitUntil(async () => (await scrapeMetrics(deployment)).includes('herdgate_unshared_total{'))
  const text = await scrapeMetrics(deployment)
  execFileSync('promtool', ['check', 'metrics'], { input: text })

  const exposedNames = new Set(text.match(/^herdgate_\w+/gm))
  for (const file of ['config/alerts.yaml', 'config/grafana.json']) {
    const referencedNames = fs.readFileSync(file, 'utf8').match(/herdgate_\w+/g)
    assert.deepEqual(referencedNames.filter(name => !exposedNames.has(name)), [], file)
  }
})

test("promtool accepts the dashboard's queries", () => {
  const rules = JSON.parse(fs.readFileSync('config/grafana.json')).panels.flatMap(panel => panel.targets)
    .map(({ expr }, index) => ({ record: `query${index}`, expr: expr.replaceAll('$__rate_interval', '1m') }))
  const file = 'build/monitoring/dashboard-rules.json'
  fs.writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }))
  assert.match(execFileSync('promtool', ['check', 'rules', file]).toString(), RegExp(`${rules.length} rules found`))
})
