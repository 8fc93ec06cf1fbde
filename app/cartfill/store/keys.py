"""A store's own secrets, in a file that only its owner reads and that no backup holds."""

from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken

from cartfill.json_file import JsonFile


class Keys(JsonFile):
    def encrypt(self, text: str) -> str:
        with self.editing() as keys:
            key = keys.setdefault("credentials", Fernet.generate_key().decode())
        return Fernet(key).encrypt(text.encode()).decode()

    def decrypt(self, token: str) -> str | None:
        """None without the key that encrypted it."""
        with suppress(KeyError, InvalidToken):
            return Fernet(self.read()["credentials"]).decrypt(token).decode()
        return None
