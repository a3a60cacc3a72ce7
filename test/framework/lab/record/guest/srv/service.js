// An HTTP service with a cache on the JavaScript heap. GET /1,2,3 returns a summary of those entries.
const http = require('http');

const entryCount = Number(process.argv[2]);
const cache = new Map();
for (let id = 0; id < entryCount; id++) {
  cache.set(id, { id, name: `entry-${id}`, samples: new Array(500).fill(id + 0.5) });
}

function summarizeEntry(id) {
  const entry = cache.get(Number(id));
  return { name: entry.name, first: entry.samples[0], last: entry.samples[entry.samples.length - 1] };
}

const server = http.createServer((request, response) => {
  response.end(JSON.stringify(request.url.slice(1).split(',').map(summarizeEntry)));
});
server.keepAliveTimeout = 0;
server.listen(8080, '127.0.0.1');
