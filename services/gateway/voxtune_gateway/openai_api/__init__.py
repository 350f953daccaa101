"""The routes of OpenAI's audio API, so that its clients can use a tuned model."""
