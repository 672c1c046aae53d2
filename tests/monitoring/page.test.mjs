// The status page in a real browser. CHROMIUM is the path of its executable.
import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import path from 'node:path'
import test from 'node:test'

import { startDeployment } from './deployment.mjs'

const { chromium } = createRequire(path.resolve('build/monitoring/package.json'))('playwright-core')
const token = 'correct-horse'

async function openStatusPage (t, deployment) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-gpu', '--disable-quic'] })
  t.after(() => browser.close())
  const page = await browser.newPage()
  const pageErrors = []
  page.on('pageerror', error => pageErrors.push(error.message))
  page.on('console', message => /Content.Security.Policy/i.test(message.text()) && pageErrors.push(message.text()))
  page.on('request', request => request.url().startsWith(`${deployment.adminUrl}/`) || pageErrors.push(request.url()))
  return { page, pageErrors, response: await page.goto(deployment.adminUrl) }
}

async function signIn (page, text) {
  await page.fill('#token', text)
  await page.click('#login button')
}

async function submitPurge (page, kind, text) {
  await page.selectOption('#purge-kind', kind)
  await page.fill('#purge-value', text)
  await page.click('#purge button')
}

const waitForText = (page, selector, text) => page.locator(selector).getByText(text).first().waitFor()

test('with a token', async t => {
  const deployment = await startDeployment(t, { token })
  const { page, pageErrors, response } = await openStatusPage(t, deployment)

  await t.test('the status requires the token, which is stored only for the tab', async () => {
    assert.match(response.headers()['content-security-policy'], /default-src 'none'.*frame-ancestors 'none'/)
    assert.equal((await fetch(`${deployment.adminUrl}/status`)).status, 401)
    await signIn(page, 'wrong')
    await waitForText(page, '#login', 'That is not admin.token')
    assert.equal(await page.isVisible('#board'), false)
    await signIn(page, token)
    await waitForText(page, 'header', 'Live')
    await page.reload()
    await waitForText(page, 'header', 'Live')
    assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] })
    assert.equal(page.url(), `${deployment.adminUrl}/`)
  })

  await t.test('an in-flight fetch shows its waiter count, with query values redacted', async () => {
    const pendingRequests = deployment.sendConcurrentRequests('/delayed?key=s3cret', 30)
    await waitForText(page, '#flights', /^29$/)
    assert.match(await page.textContent('#flights td'), /\/delayed\?key=\*$/)
    deployment.origin.release()
    await pendingRequests
    await waitForText(page, '#saved', /^29$/)
    await waitForText(page, '#routes', '96.6%')
    assert.equal(await page.textContent('#fetches'), '1')
  })

  await t.test('markup and non-UTF-8 bytes in a URL are escaped', async () => {
    for (let index = 0; index < 20; index++) await deployment.getCacheStatus('/<img/src=x>"\xff?key=s3cret')
    await waitForText(page, '#hottest', '/<img/src=x>"%FF?key=*')
    assert.equal(await page.locator('img').count(), 0)
    const status = await fetch(`${deployment.adminUrl}/status`, { headers: { Authorization: `Bearer ${token}` } })
    assert.doesNotMatch(new TextDecoder('utf-8', { fatal: true }).decode(await status.arrayBuffer()), /s3cret/)
  })

  await t.test('it shows why a response is not shared', async () => {
    await deployment.getCacheStatus('/private')
    await waitForText(page, '#unshared', 'The origin sends private')
  })

  await t.test('the form purges, or shows the error', async () => {
    await deployment.getCacheStatus('/a')
    for (const [kind, text] of [['url', '/a'], ['tags', '<i>tag</i>']]) {
      assert.match(await deployment.getCacheStatus('/a'), /hit/)
      const fetchCount = deployment.origin.fetchCount
      await submitPurge(page, kind, text)
      await waitForText(page, '#purge-note', `Purged ${text}`)
      await deployment.getCacheStatus('/a')
      assert.equal(deployment.origin.fetchCount, fetchCount + 1)
    }
    await submitPurge(page, 'prefix', '/a*')
    await waitForText(page, '#purge-note', 'not a pattern')
  })

  assert.deepEqual(pageErrors, [])
})

test('without a token on loopback, the page needs no login, purges, and detects the shutdown', async t => {
  const deployment = await startDeployment(t, { hasRedis: true })
  const { page, pageErrors } = await openStatusPage(t, deployment)
  await waitForText(page, 'header', 'Redis up')
  await deployment.getCacheStatus('/a')
  await submitPurge(page, 'prefix', '/')
  await waitForText(page, '#purge-note', 'in the fleet')
  await deployment.getCacheStatus('/a')
  assert.equal(deployment.origin.fetchCount, 2)
  deployment.child.kill('SIGKILL')
  await waitForText(page, 'header', 'herdgate does not respond')
  assert.deepEqual(pageErrors, [])
})
