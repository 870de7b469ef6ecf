import { ModelError } from '../errors.ts'

interface Token {
  readonly kind: 'mark' | 'word' | 'quoted' | 'end'
  readonly text: string
  readonly start: number
  readonly end: number
}

// Comments count only at the start of a token, since state names hold slashes: "Asy/Patch".
const TOKEN = /\s+|\/\/[^\r\n]*|\/\*[^]*?(?:\*\/|$)|([{}()[\],;|])|"([^"\r\n]*)"|([^\s{}()[\],;|]+)/y

/** A cursor over the text of a BIF file, whose errors name the line. */
export class BifTokens {
  readonly #text: string
  #token: Token

  constructor(text: string) {
    this.#text = text
    this.#token = this.#scan(0)
  }

  get atEnd(): boolean {
    return this.#token.kind === 'end'
  }

  get position(): number {
    return this.#token.start
  }

  sees(text: string): boolean {
    return this.#token.kind !== 'quoted' && this.#token.text === text
  }

  accept(text: string): boolean {
    if (!this.sees(text)) return false
    this.#take()
    return true
  }

  expect(text: string): void {
    if (!this.accept(text)) throw this.unexpected(`"${text}"`)
  }

  name(): string {
    if (this.#token.kind === 'mark' || this.atEnd) throw this.unexpected('a name')
    return this.#take().text
  }

  /**
   * Names up to one of the closing marks. pgmpy writes names that hold spaces without quotes, and the original format
   * separates names by spaces alone, so spaces separate only if that makes a list of `count` names.
   */
  names(closers: readonly string[], count?: number): string[] {
    const groups: Token[][] = [[]]
    while (!closers.some((closer) => this.sees(closer))) {
      if (this.accept(',')) groups.push([])
      else if (this.atEnd || this.sees(';')) throw this.unexpected(`"${closers[0]}"`)
      else groups[groups.length - 1].push(this.#take())
    }
    const [first] = groups
    if (groups.length === 1 && (first.length === count || first.every((token) => token.kind === 'quoted'))) {
      return first.map((token) => token.text)
    }
    return groups.map((group) => {
      if (group.length === 0) throw this.unexpected('a name beside each comma')
      return group.length === 1 ? group[0].text : this.#text.slice(group[0].start, group[group.length - 1].end)
    })
  }

  /** Numbers up to a semicolon, with or without commas. */
  numbers(): number[] {
    const numbers: number[] = []
    while (!this.accept(';')) {
      if (!/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(this.#token.text)) throw this.unexpected('a number or ";"')
      numbers.push(Number(this.#take().text))
      this.accept(',')
    }
    return numbers
  }

  skipProperties(): void {
    while (this.accept('property')) {
      while (!this.accept(';')) if (this.#take().kind === 'end') throw this.unexpected('";"')
    }
  }

  unexpected(wanted: string): ModelError {
    const found = this.atEnd ? 'the end of the file' : JSON.stringify(this.#token.text.slice(0, 40))
    return this.error(`expected ${wanted}, but found ${found}.`)
  }

  error(problem: string, position = this.position): ModelError {
    return new ModelError('bad-bif', `Line ${this.#text.slice(0, position).split(/\r\n?|\n/).length}: ${problem}`)
  }

  #take(): Token {
    const token = this.#token
    this.#token = this.#scan(token.end)
    return token
  }

  #scan(from: number): Token {
    TOKEN.lastIndex = from
    for (let match = TOKEN.exec(this.#text); match; match = TOKEN.exec(this.#text)) {
      const [, mark, quoted, word] = match
      const text = mark ?? quoted ?? word
      if (text === undefined) continue
      return { kind: mark ? 'mark' : word ? 'word' : 'quoted', text, start: match.index, end: TOKEN.lastIndex }
    }
    return { kind: 'end', text: '', start: this.#text.length, end: this.#text.length }
  }
}
