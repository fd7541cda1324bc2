import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses let a reverse proxy serve the console under any path.
  base: './',
  plugins: [react()],
  build: {
    outDir: '../dist/web',
    emptyOutDir: true,
    // A strict Content-Security-Policy refuses data: URLs.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.txt' },
  },
  // `npx vite web` serves the pages from source, in front of a gateway on its default port.
  server: { proxy: { '/api/': { target: 'http://127.0.0.1:6480' } } },
});
