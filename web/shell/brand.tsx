import type { ReactElement } from 'react';

export function Brand(): ReactElement {
  return (
    <div className="brand">
      <img src="favicon.svg" alt="" width={28} height={28} />
      Sluice
    </div>
  );
}
