import { render } from 'preact'
import type { PageContents } from '../contents.ts'
import { App } from './app.tsx'

const contents = JSON.parse(document.getElementById('contents')!.textContent) as PageContents
render(<App contents={contents} />, document.body.appendChild(document.createElement('div')))
