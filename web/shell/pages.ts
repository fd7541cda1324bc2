import {
  Activity,
  Flame,
  Gauge,
  Layers,
  type LucideIcon,
  Network,
  Settings2,
  SquareTerminal,
  Wrench,
} from 'lucide-react';
import { type ComponentType, lazy } from 'react';
import { ActivityPage } from '../pages/activity/page';
import { ClusterPage } from '../pages/cluster/page';
import { HotRowsPage } from '../pages/hot-rows/page';
import { MaintenancePage } from '../pages/maintenance/page';
import { OverviewPage } from '../pages/overview/page';
import { PropertiesPage } from '../pages/properties/page';
import { QueuesPage } from '../pages/queues/page';

export interface Page {
  readonly path: string;
  readonly name: string;
  readonly title: string;
  readonly icon: LucideIcon;
  readonly content: ComponentType;
  /** It follows the chosen warehouse, and keeps itself up to date. */
  readonly isLive: boolean;
}

// The code editor is large, and the first page should not wait for it.
const EditorPage = lazy(async () => ({ default: (await import('../pages/editor/page')).EditorPage }));

export const PAGES: readonly Page[] = [
  { path: '/', name: 'Overview', title: 'Overview', icon: Gauge, content: OverviewPage, isLive: true },
  { path: '/queues', name: 'Queues', title: 'Queues and classifiers', icon: Layers, content: QueuesPage, isLive: true },
  {
    path: '/activity',
    name: 'Activity',
    title: 'Activity and history',
    icon: Activity,
    content: ActivityPage,
    isLive: true,
  },
  { path: '/hot-rows', name: 'Hot rows', title: 'Hot rows and locks', icon: Flame, content: HotRowsPage, isLive: true },
  {
    path: '/maintenance',
    name: 'Maintenance',
    title: 'Maintenance',
    icon: Wrench,
    content: MaintenancePage,
    isLive: true,
  },
  { path: '/cluster', name: 'Cluster', title: 'Cluster', icon: Network, content: ClusterPage, isLive: true },
  { path: '/sql', name: 'SQL', title: 'SQL editor', icon: SquareTerminal, content: EditorPage, isLive: false },
  {
    path: '/properties',
    name: 'Properties',
    title: 'Properties',
    icon: Settings2,
    content: PropertiesPage,
    isLive: false,
  },
];
