/** SCRAM's `c=` attribute. */
export function bindingAttribute(header: string, data: Buffer | undefined): string {
  return Buffer.concat([Buffer.from(header), data ?? Buffer.alloc(0)]).toString('base64');
}
