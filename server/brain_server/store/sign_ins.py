"""Browsers that have signed in with a token. They are in the database so that every replica knows them."""

from sqlalchemy import select

from brain_server.store.database import Database
from brain_server.store.schema import sign_ins
from brain_sync.format import times

_MOST_FOR_A_TOKEN = 50


class SignIns:
    """A sign-in is known by the digest of its cookie, so nothing here lets anyone in."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, digest: str, token_sha256: str, expires_at: int) -> None:
        of_token = select(sign_ins.c.digest).where(sign_ins.c.token_sha256 == token_sha256)
        oldest = of_token.order_by(sign_ins.c.expires_at.desc()).offset(_MOST_FOR_A_TOKEN - 1)
        with self._database.write() as connection:
            connection.execute(
                sign_ins.delete().where(
                    (sign_ins.c.expires_at <= times.now()) | sign_ins.c.digest.in_(oldest)
                )
            )
            connection.execute(
                sign_ins.insert().values(digest=digest, token_sha256=token_sha256, expires_at=expires_at)
            )

    def token_sha256(self, digest: str) -> str | None:
        query = select(sign_ins.c.token_sha256).where(
            sign_ins.c.digest == digest, sign_ins.c.expires_at > times.now()
        )
        with self._database.read() as connection:
            return connection.execute(query).scalar_one_or_none()

    def remove(self, digest: str) -> None:
        with self._database.write() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.digest == digest))
