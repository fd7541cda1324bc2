import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MySQL, PostgreSQL } from '@codemirror/lang-sql';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type ReactElement, type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from 'react';
import { useSession } from '../../data/session';
import { saveDraft, savedDraft } from './draft';

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName, tags.bool, tags.null], color: 'var(--sql-keyword)' },
  { tag: tags.string, color: 'var(--sql-string)' },
  { tag: tags.number, color: 'var(--sql-number)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

const THEME = EditorView.theme({
  '&': { height: '100%', fontSize: '13px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', fontVariantLigatures: 'none', lineHeight: '1.6' },
  '.cm-content': { padding: '10px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { border: 'none', paddingLeft: '8px', background: 'transparent', color: 'var(--muted)' },
  '.cm-placeholder': { color: 'var(--muted)' },
});

/** Left to type over coloured text itself, Chromium adds an inline style, which a strict policy reports. */
const TYPE_OVER_SELECTION = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view): boolean {
    if (inputType !== 'insertText' || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

export interface CodeEditorHandle {
  /** The selection, or else everything. */
  sqlToRun(): string;
  replace(sql: string): void;
}

export function CodeEditor({ ref, onRun }: { ref: Ref<CodeEditorHandle>; onRun: () => void }): ReactElement {
  const session = useSession();
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const run = useEffectEvent((): boolean => {
    onRun();
    return true;
  });

  useEffect(() => {
    if (!host.current) return undefined;
    // In a document CodeMirror adds a <style>, which a strict Content-Security-Policy refuses. In a shadow root it does not.
    const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: 'open' });
    const editor = new EditorView({
      root,
      parent: root,
      doc: savedDraft(session),
      extensions: [
        // Tab is left alone, so that the keyboard can leave the editor.
        keymap.of([{ key: 'Mod-Enter', run: (): boolean => run() }, ...defaultKeymap, ...historyKeymap]),
        (session.engine === 'mysql' ? MySQL : PostgreSQL).language,
        [history(), lineNumbers(), bracketMatching(), syntaxHighlighting(COLOURS), THEME, EditorView.lineWrapping],
        TYPE_OVER_SELECTION,
        placeholder('SELECT * FROM sluice.queues'),
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && saveDraft(session, state.doc.toString())),
      ],
    });
    view.current = editor;
    return (): void => editor.destroy();
  }, [session]);

  useImperativeHandle(ref, () => ({
    sqlToRun(): string {
      const state = view.current?.state;
      if (!state) return '';
      const { from, to, empty } = state.selection.main;
      return empty ? state.doc.toString() : state.sliceDoc(from, to);
    },
    replace(sql: string): void {
      view.current?.dispatch({ changes: { from: 0, to: view.current.state.doc.length, insert: sql } });
      view.current?.focus();
    },
  }));

  return <div ref={host} className="code-editor" />;
}
