/** How long work says where it is. It is cheap to call: the receiver decides how often to show it. */
export type Progress = (stage: string, done?: number, total?: number) => void

export const noProgress: Progress = () => {}
