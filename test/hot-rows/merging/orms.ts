import { eq, sql } from 'drizzle-orm';
import { int, mysqlTable } from 'drizzle-orm/mysql-core';
import { drizzle as drizzleOnMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzleOnPostgres } from 'drizzle-orm/node-postgres';
import { integer, pgTable } from 'drizzle-orm/pg-core';
import knex from 'knex';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { DataTypes, Sequelize } from 'sequelize';

const CONNECTIONS = 12;

/** `increment` gives the new value where the library asks for it. */
type Open = (
  dialect: 'postgres' | 'mysql',
  login: { host: string; port: number; user: string; password: string; database: string },
  table: string,
) => Promise<{ increment(): Promise<number | undefined>; close(): Promise<unknown> }>;

/** Each adds one to a row in the way that its own manual shows. */
export const ORMS: Record<string, Open> = {
  async Knex(dialect, connection, table) {
    const db = knex({ client: dialect === 'mysql' ? 'mysql2' : 'pg', connection, pool: { max: CONNECTIONS } });
    return {
      increment: async () =>
        void (await db(table).where({ id: 1 }).increment('views', 1).update({ updated_at: db.fn.now() })),
      close: () => db.destroy(),
    };
  },

  async Sequelize(dialect, { user, ...login }, tableName) {
    const db = new Sequelize({ ...login, username: user, dialect, logging: false, pool: { max: CONNECTIONS } });
    const options = { tableName, underscored: true, createdAt: false, paranoid: true };
    const Post = db.define('Post', { views: DataTypes.INTEGER }, options);
    return {
      increment: async () => (await Post.increment('views', { where: { id: 1 } }))[0]?.[0]?.[0]?.views,
      close: () => db.close(),
    };
  },

  async Drizzle(dialect, login, name) {
    const isMysql = dialect === 'mysql';
    const pool = isMysql
      ? mysql.createPool({ ...login, connectionLimit: CONNECTIONS })
      : new pg.Pool({ ...login, max: CONNECTIONS });
    const db = isMysql ? drizzleOnMysql(pool) : drizzleOnPostgres(pool);
    const posts = isMysql
      ? mysqlTable(name, { id: int(), views: int() })
      : pgTable(name, { id: integer(), views: integer() });
    return {
      async increment() {
        const update = db
          .update(posts)
          .set({ views: sql`${posts.views} + ${1}` })
          .where(eq(posts.id, 1));
        return isMysql ? void (await update) : (await update.returning())[0].views;
      },
      close: () => pool.end(),
    };
  },
};
